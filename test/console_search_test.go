package test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

var linkedOperation = regexp.MustCompile(`href="/operations/(\w+)"`)

func (s *shop) searchPage(text string) string {
	s.t.Helper()
	return s.console("/?tenant="+s.ID+"&q="+url.QueryEscape(text), nil, http.StatusOK)
}

// found lists the IDs that a search of the shop's own operations gives.
func (s *shop) found(text string) (ids []string) {
	s.t.Helper()
	for _, link := range linkedOperation.FindAllStringSubmatch(s.searchPage(text), -1) {
		ids = append(ids, link[1])
	}
	return ids
}

// order pays an order under a key of its own.
func (s *shop) order(orderID string, method merchant.Method) merchant.Payment {
	s.t.Helper()
	return s.send(merchant.NewOrder(orderID, method).Pay(url.QueryEscape(orderID)).Waiting(60), http.StatusCreated)
}

func inGroups(number, separator string) string {
	return strings.TrimSuffix(regexp.MustCompile(`.{4}`).ReplaceAllString(number, "${0}"+separator), separator)
}

func TestSearchFindsWhatPayersAndAgentsType(t *testing.T) {
	s := parallelShop(t)
	payment := s.order("INV/2027/0042", merchant.VirtualAccount("bca"))
	s.pay(payment.ID, simulator.PayOptions{})
	s.await(payment.ID, "succeeded")
	number, transaction := payment.NextAction.AccountNumber, payment.Attempts[0].TransactionID
	bill, cyrillic := s.order("INV/2027/0043", merchant.VirtualAccount("mandiri")), s.order("Заказ-7", merchant.Method{Type: "qris"})
	key := bill.NextAction.BillKey
	s.order(number[:4], merchant.Method{Type: "qris"}) // one group of the number is not this order

	for id, texts := range map[string][]string{
		payment.ID: {
			"inv/2027/0042", "#INV/2027/0042", "INV-2027-0042", "inv 2027 0042", "“INV/2027/0042”.", "Order: #INV/2027/0042, thanks",
			"ＩＮＶ／２０２７／００４２", "INV–2027–0042", "invoice INV 2027 0042",
			strings.ToUpper(transaction), strings.ReplaceAll(transaction, "-", ""), "Transaction ID " + transaction,
			"BCA " + number, "BCA-" + number, "bca" + number, "VA BCA: " + inGroups(number, " ") + " a.n. Toko", "BCA " + number + " Rp 150.000",
			inGroups(number, "\u00a0"), inGroups(number, "\u202f"), inGroups(number, "."), "\u202d" + number + "\u202c", "BCA\u00a0" + inGroups(number, "\u200b"),
			"(" + strings.ToUpper(payment.ID) + ")", s.workflowID(payment.ID), "https://console.example/operations/" + payment.ID + "#top",
		},
		bill.ID: {
			key, "70012 " + key, "70012-" + key, "70012" + key, "Mandiri 70012 " + inGroups(key, " "), "Kode perusahaan: 70012, kode bayar: " + key,
		},
		cyrillic.ID: {"Заказ-7", "заказ 7", "ЗАКАЗ-7"},
	} {
		for _, text := range texts {
			assert.Equal(t, []string{id}, s.found(text), text)
		}
	}
	for _, text := range []string{"INV/2027/004", "INV/2027/0044", "BCA", "70012", "#", "\x00", "\xff", strings.Repeat("9 x ", 1000)} {
		assert.Empty(t, s.found(text), text)
	}
	assert.Empty(t, newShop(t).found("INV/2027/0042"), "it is another tenant's")
	assert.Contains(t, s.searchPage("BCA "+number), "only a part")
	assert.NotContains(t, s.searchPage("inv/2027/0042"), "only a part")
}

func TestSearchListsTheExactOrderFirst(t *testing.T) {
	s := parallelShop(t)
	card := merchant.Card("saved-card")
	exact, similar, marks := s.order("A-1-23", card).ID, s.order("a-12-3", card).ID, s.order("#--", card).ID
	assert.Equal(t, []string{exact, similar}, s.found("A-1-23"))
	assert.Equal(t, []string{marks}, s.found("#--"))
}

func TestSearchFindsAPayoutByItsRecipientsAccount(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	id := s.accepted(merchant.NewPayout("PO-1").Send("payout"))
	for _, text := range []string{"1234567890", "123-456-7890", "BCA 1234567890 a.n. Sari Dewi"} {
		assert.Equal(t, []string{id}, s.found(text), text)
	}
	s.sql(`UPDATE operations SET version = version + 1, details = replace(details::text, 'Sari', 'Sa\u0000ri')::json WHERE id = $1`, id)
	assert.Equal(t, []string{id}, s.found("1234567890"), "the index takes JSON that PostgreSQL cannot look inside")
}

func TestSearchFindsCallbacksThatNameNoPayment(t *testing.T) {
	s := parallelShop(t)
	lostID := "pay_" + strings.Repeat("b", 26)
	for reference, transaction := range map[string]string{lostID + "-1": "tx-lost", "POS/77": "tx-pos"} {
		s.callBack(merchant.Payment{Attempts: []merchant.Attempt{{Reference: reference, TransactionID: transaction}}}, "200", "settlement", s.ServerKey, http.StatusOK)
	}
	queued := s.queue().Data
	require.Len(t, queued, 1)
	for _, text := range []string{lostID + "-1", lostID, "TX-LOST", queued[0].ID} {
		assert.Regexp(t, lostID+"-1 settlement .* It needs review", wordsOf(s.searchPage(text)), text)
	}
	assert.Regexp(t, "POS/77 settlement .* another of the merchant's systems", wordsOf(s.searchPage("pos/77")))
	s.command(resolving(queued[0].ID, "dismissed")...)
	assert.Contains(t, wordsOf(s.searchPage(lostID)), "Sari dismissed it: ticket 42")
}

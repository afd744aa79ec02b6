package test

import (
	"html"
	"io"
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

// visit gets a page, or posts a form to it, and follows no redirect.
func (s *shop) visit(address string, form url.Values, headers ...string) (int, http.Header, string) {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method, headers = http.MethodPost, append(headers, "Content-Type", "application/x-www-form-urlencoded")
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, response.Header, string(body)
}

func (s *shop) console(path string, form url.Values, status int, headers ...string) string {
	s.t.Helper()
	got, _, body := s.visit(stack.ConsoleURL+path, form, headers...)
	require.Equal(s.t, status, got, body)
	return body
}

func decisionForm(outcome, reason string) url.Values {
	return url.Values{"outcome": {outcome}, "operator": {"Sari"}, "reason": {reason}}
}

func TestConsoleNeedsItsPassword(t *testing.T) {
	s := parallelShop(t)
	address, err := url.Parse(stack.ConsoleURL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	for _, user := range []*url.Userinfo{nil, url.User(password), url.UserPassword("dev", password[1:]), url.UserPassword("dev", s.APIKey)} {
		address.User = user
		for path, form := range map[string]url.Values{
			"/": nil, "/review": nil, "/conflicts": nil, "/books/entries.csv": nil,
			"/operations/x": nil, "/operations/x/resolve": {},
		} {
			status, header, _ := s.visit(address.String()+path, form)
			assert.Equal(t, http.StatusUnauthorized, status, path)
			assert.Contains(t, header.Get("WWW-Authenticate"), "Basic")
		}
	}
	_, header, _ := s.visit(stack.ConsoleURL, nil)
	assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, s.logs(), password[1:])
	s.refused(get("/review"), http.StatusNotFound, "not_found")
}

func TestConsoleRefusesAnotherSitesForm(t *testing.T) {
	s := parallelShop(t)
	id := s.stuck(savedCard(), simulator.ResetBefore)
	path, form := "/operations/"+id+"/resolve", decisionForm("failed", "not in the dashboard")
	s.console(path, form, http.StatusForbidden, "Sec-Fetch-Site", "cross-site")
	s.console(path, form, http.StatusForbidden, "Sec-Fetch-Site", "same-site")
	s.console(path, form, http.StatusForbidden, "Origin", "https://elsewhere.example")
	s.console(path+"?"+form.Encode(), nil, http.StatusSeeOther)
	assert.Equal(t, "uncertain", s.payment(id).Status)

	s.console(path, form, http.StatusSeeOther, "Sec-Fetch-Site", "same-origin")
	assert.Equal(t, "failed", s.payment(id).Status)
}

func TestConsoleFindsAPaymentAndKeepsUsersTextAsText(t *testing.T) {
	s := parallelShop(t)
	order := merchant.NewOrder(`"><b>`+s.ID, merchant.VirtualAccount("bca"))
	payment := s.send(order.Pay("<b>key").Waiting(60), http.StatusCreated)
	for _, text := range []string{" " + payment.ID + " ", order.OrderID, payment.Attempts[0].TransactionID, payment.NextAction.AccountNumber} {
		page := s.console("/?q="+url.QueryEscape(text), nil, http.StatusOK)
		assert.Contains(t, page, `href="/operations/`+payment.ID, text)
		assert.NotContains(t, page, "<b>")
	}
	assert.Contains(t, s.console("/?q=%00%ff", nil, http.StatusOK), "Nothing matches")
	assert.NotContains(t, s.console("/operations/%3Cb%3E", nil, http.StatusNotFound), "<b>")

	path := "/operations/" + payment.ID + "/resolve"
	page := s.console(path, decisionForm("succeeded", "<b>the payer says so"), http.StatusConflict)
	assert.Contains(t, page, "cannot be overruled")
	assert.Contains(t, page, `value="&lt;b&gt;the payer says so"`, "what was typed is kept")
	assert.Contains(t, page, "with key &lt;b&gt;key")
	assert.NotContains(t, page, "<b>")
	assert.Contains(t, s.console(path, decisionForm("pending", " "), http.StatusBadRequest), "reason must not be empty")
	assert.Contains(t, s.console(path, decisionForm("pending", strings.Repeat("a", 20_000)), http.StatusBadRequest), "at most 16384 bytes")
	assert.Equal(t, "pending", s.payment(payment.ID).Status)
}

func TestConsoleRecheckLearnsWhatNoCallbackSaid(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	id := s.create(transfer("bca")).ID
	s.pay(id, simulator.PayOptions{})
	s.console("/operations/"+id+"/recheck", url.Values{}, http.StatusSeeOther)
	assert.Equal(t, "succeeded", s.payment(id).Status)
}

func TestConsoleChartsATenantsConflicts(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	for range 3 {
		s.create(savedCard())
	}
	s.refused(savedCard().Pay("key-2"), http.StatusConflict, "order_conflict")
	var page string
	s.eventually("the counts are in", func() bool {
		page = s.console("/conflicts?tenant="+s.ID, nil, http.StatusOK)
		return strings.Contains(page, "75.0% of 4 requests")
	})
	assert.Contains(t, page, ", order conflicts: 1</title>")
}

var markup = regexp.MustCompile(`(?s)<[^>]*>`)

// wordsOf returns a page's text, with one plain space between words.
func wordsOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, " "))), " ")
}

func (s *shop) reads(path string) string {
	s.t.Helper()
	return wordsOf(s.console(path, nil, http.StatusOK))
}

func TestConsoleNamesTenantsAndRefusesAMistypedOne(t *testing.T) {
	s := parallelShop(t)
	name := "<b>Toko " + s.ID[4:]
	s.sql("UPDATE tenants SET name = $2 WHERE id = $1", s.ID, name)
	id := s.create(savedCard()).ID
	for _, path := range []string{"/", "/operations", "/review", "/conflicts"} {
		page := s.console(path+"?tenant="+s.ID, nil, http.StatusOK)
		assert.Contains(t, page, `<option value="`+s.ID+`" selected>`+html.EscapeString(name), path)
		for _, mistyped := range []string{"ten_" + strings.Repeat("a", 26), "%00"} {
			assert.Contains(t, s.console(path+"?tenant="+mistyped, nil, http.StatusNotFound), "there is no tenant", path)
		}
	}
	assert.Contains(t, s.reads("/operations/"+id), "Tenant "+name)
	assert.Contains(t, s.reads("/?q="+id), name+" (sandbox) midtrans")
}

func TestConsoleListsWhatIsUncertainBeforeItNeedsReview(t *testing.T) {
	s, other := parallelShop(t), newShop(t)
	order := merchant.NewOrder("INV-HELD", merchant.Card("saved-card"))
	order.Capture = "manual"
	held := s.create(order).ID
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallCapture, Times: simulator.Always})
	s.send(merchant.Capture(held, "", "capture").Waiting(60), http.StatusAccepted)
	id, others := s.stuck(savedCard(), simulator.ResetBefore), other.stuck(savedCard(), simulator.ResetBefore)
	require.Empty(t, s.queue().Data)

	page := s.reads("/operations?tenant=" + s.ID)
	assert.Contains(t, page, id+" payment uncertain")
	assert.Regexp(t, `INV-HELD cap_\w+ capture uncertain`, page)
	assert.NotContains(t, page, others)
	assert.Contains(t, s.reads("/operations?status=uncertain"), others)
	assert.Contains(t, s.reads("/operations?status=authorized&tenant="+s.ID), held)
	assert.Contains(t, s.reads("/operations?status=succeeded&tenant="+s.ID), "Nothing is succeeded")

	older := s.reads("/operations?tenant=" + s.ID + "&cursor=" + id)
	assert.NotContains(t, older, id)
	assert.Contains(t, older, "INV-HELD")
	s.console("/operations?status=paid", nil, http.StatusBadRequest)
	s.console("/operations?cursor=%00", nil, http.StatusBadRequest)
}

func TestConsoleShowsTheMoneyThatMoved(t *testing.T) {
	s := parallelShop(t)
	order := savedCard()
	order.Amount, order.Capture = "500000", "manual"
	id := s.create(order).ID
	s.send(merchant.Capture(id, "200000", "capture").Waiting(60), http.StatusOK)
	s.act(stack.Simulator.Settle, id)
	refund := s.await(s.accepted(merchant.Refund{PaymentID: id, Amount: "50000"}.Send("refund")), "succeeded").ID

	page := s.console("/operations/"+id, nil, http.StatusOK)
	assert.Contains(t, wordsOf(page), "IDR 200 000 succeeded of IDR 500 000 requested IDR 50 000 refunded")
	assert.Contains(t, page, `href="/operations/`+refund)
	assert.Contains(t, s.console("/operations/"+refund, nil, http.StatusOK), `href="/operations/`+id)
	assert.Contains(t, s.reads("/?q="+id), "succeeded IDR 200 000 of IDR 500 000 requested")
	s.flag(id, "gateway_doubt")
	assert.Contains(t, s.reads("/review?tenant="+s.ID), "IDR 200 000 payment of IDR 500 000 requested")
}

func TestConsoleShowsAPaidCodeAndARecipient(t *testing.T) {
	s := parallelShop(t)
	bill := s.create(transfer("mandiri"))
	s.pay(bill.ID, simulator.PayOptions{})
	s.await(bill.ID, "succeeded")
	assert.Contains(t, s.reads("/operations/"+bill.ID), "Biller code 70012 Bill key "+bill.NextAction.BillKey)

	payer := shopAt(t, "xendit")
	payout := payer.accepted(merchant.NewPayout("PO-1").Send("payout"))
	assert.Contains(t, s.reads("/operations/"+payout), "Recipient Sari Dewi bca 1234567890")
}

func TestAnUndecodableRowHidesNoOtherInTheConsole(t *testing.T) {
	s := parallelShop(t)
	broken := s.order("INV-1", merchant.Card("deny")).ID
	sound := s.create(savedCard()).ID
	s.sql(`UPDATE operations SET version = version + 1, details = '{"method": 7}' WHERE id = $1`, broken)
	assert.Contains(t, s.console("/operations/"+broken, nil, http.StatusConflict), "it is halted")
	for _, path := range []string{"/review?", "/?q=INV-1&", "/operations?status=failed&", "/operations/" + sound + "?"} {
		assert.Regexp(t, broken+".* halted", s.reads(path+"tenant="+s.ID), path)
	}
}

// flag stands in for whatever raises a review, such as waiting until a deadline.
func (s *shop) flag(id, reason string) {
	s.t.Helper()
	s.sql("UPDATE operations SET review_reason = $2, version = version + 1 WHERE id = $1", id, reason)
}

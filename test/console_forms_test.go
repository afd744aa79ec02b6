package test

import (
	"html"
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

var (
	resolveForm = regexp.MustCompile(`action="([^"]*/resolve[^"]*)">\s*<input type="hidden" name="seen" value="(\d+)"`)
	tickBox     = regexp.MustCompile(`name="tick" value="([^"]+)"`)
	choice      = regexp.MustCompile(`<option value="([a-z]+)"`)
)

// cardOf returns the part of the queue's page that is about one item.
func (s *shop) cardOf(page, id string) string {
	s.t.Helper()
	_, card, found := strings.Cut(page, `<article class="card case" id="`+id+`">`)
	require.True(s.t, found, "%s is not on the page", id)
	card, _, _ = strings.Cut(card, "</article>")
	return card
}

// decideOn fills in the first form of a page that may have been open for a while, and sends it.
func (s *shop) decideOn(page, operator, outcome string, status int) string {
	s.t.Helper()
	form := resolveForm.FindStringSubmatch(page)
	require.NotNil(s.t, form, page)
	return s.console(html.UnescapeString(form[1]), url.Values{"seen": {form[2]}, "operator": {operator}, "outcome": {outcome}, "reason": {"ticket 42"}}, status)
}

// outage leaves a card payment for each order unresolved. None reached the gateway, which cannot be read either.
func (s *shop) outage(orders ...string) (ids []string) {
	s.t.Helper()
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetBefore, Times: simulator.Always})
	s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	s.t.Cleanup(func() { stack.Simulator.ClearFaults(s.filter()) })
	for _, order := range orders {
		id := s.await(s.accepted(merchant.NewOrder(order, merchant.Card("saved-card")).Pay(order)), "uncertain").ID
		s.flag(id, "unresolved")
		ids = append(ids, id)
	}
	return ids
}

func TestConsoleFormClosesOnlyWhatItsAuthorSaw(t *testing.T) {
	s := parallelShop(t)
	id := s.paidLate()
	queue, own := s.console("/review?tenant="+s.ID, nil, http.StatusOK), s.console("/operations/"+id, nil, http.StatusOK)
	s.mute()
	s.act(stack.Simulator.Dispute, id)

	card := s.cardOf(s.decideOn(queue, "Sari", "succeeded", http.StatusConflict), id)
	assert.Regexp(t, `reports a chargeback.*paid after we reported.*Not done: .*may not have seen: disputed.*Resolve`, wordsOf(card))
	assert.Contains(t, card, `value="ticket 42"`)
	for _, stale := range []string{queue, own} {
		assert.Contains(t, s.decideOn(stale, "Sari", "succeeded", http.StatusConflict), "reports a chargeback", "a reload decides nothing")
	}
	assert.Equal(t, "disputed", s.payment(id).Review.Reason)

	s.decideOn(card, "Sari", "succeeded", http.StatusSeeOther)
	assert.Empty(t, s.queue().Data)
	assert.Regexp(t, `late success, closed. Sari decided on succeeded: ticket 42 .*disputed, closed. Sari decided`, s.reads("/operations/"+id))
}

func TestSecondOperatorInTheConsoleIsToldWhoDecided(t *testing.T) {
	s := parallelShop(t)
	id := s.outage("INV-1")[0]
	queue, own := s.console("/review?tenant="+s.ID, nil, http.StatusOK), s.console("/operations/"+id, nil, http.StatusOK)
	s.decideOn(queue, "Sari", "failed", http.StatusSeeOther)

	for _, outcome := range []string{"failed", "succeeded"} {
		card := wordsOf(s.cardOf(s.decideOn(queue, "Budi", outcome, http.StatusConflict), id))
		assert.Regexp(t, `INV-1 failed .*no longer needs review.*Not done: Sari already resolved \w+ as failed`, card)
		assert.Regexp(t, `Sari decided on failed.*Not done: Sari already resolved`, wordsOf(s.decideOn(own, "Budi", outcome, http.StatusConflict)))
	}
	assert.Equal(t, "failed", s.payment(id).Status)
	assert.NotContains(t, s.timeline(id).String(), "Budi")
}

func TestSecondOperatorIsToldWhoDismissedACallback(t *testing.T) {
	s := parallelShop(t)
	lost := merchant.Payment{Attempts: []merchant.Attempt{{Reference: "pay_" + strings.Repeat("c", 26) + "-1", TransactionID: "t-7"}}}
	s.callBack(lost, "201", "pending", s.ServerKey, http.StatusOK)
	queue := s.console("/review?tenant="+s.ID, nil, http.StatusOK)
	s.callBack(lost, "200", "settlement", s.ServerKey, http.StatusOK)

	queue = s.decideOn(queue, "Sari", "dismissed", http.StatusConflict)
	assert.Regexp(t, `-1 settlement .*Not done: .*a newer callback`, wordsOf(queue))
	s.decideOn(queue, "Sari", "dismissed", http.StatusSeeOther)
	assert.Contains(t, s.decideOn(queue, "Budi", "dismissed", http.StatusConflict), "Sari already dismissed")
}

func TestOpeningAFormsAddressLeadsBackToItsPage(t *testing.T) {
	s := parallelShop(t)
	queue := "/review?cursor=&tenant=" + s.ID
	for address, want := range map[string]string{
		"/operations/pay_x/resolve":                        "/operations/pay_x",
		"/operations/pay_x/recheck?cursor=&tenant=" + s.ID: queue,
		"/review/resolve?tenant=" + s.ID:                   queue,
	} {
		status, header, _ := s.visit(stack.ConsoleURL+address, nil)
		assert.Equal(t, http.StatusSeeOther, status, address)
		assert.Equal(t, want, header.Get("Location"))
	}
	assert.Contains(t, s.console("/no/such/page", nil, http.StatusNotFound), "Back to search")
}

func TestConsoleOffersToReverseASuccessThatTheGatewayDenies(t *testing.T) {
	s := parallelShop(t)
	id := s.stuck(merchant.NewOrder("INV-1", merchant.Card("deny")), simulator.ResetAfter)
	s.decideOn(s.console("/operations/"+id, nil, http.StatusOK), "Sari", "succeeded", http.StatusSeeOther)
	stack.Simulator.ClearFaults(s.filter())
	s.console("/operations/"+id+"/recheck", url.Values{}, http.StatusSeeOther)
	s.awaitReview(id, "contradicted")

	card := s.cardOf(s.console("/review?tenant="+s.ID, nil, http.StatusOK), id)
	var offered []string
	for _, option := range choice.FindAllStringSubmatch(card, -1) {
		offered = append(offered, option[1])
	}
	assert.Equal(t, []string{"succeeded", "reversed"}, offered)
	s.decideOn(card, "Sari", "reversed", http.StatusSeeOther)
	assert.Equal(t, "reversed", s.payment(id).Status)
	assert.Zero(t, s.charges())
}

func TestUnresolvedItemsAreDecidedTogetherEachWithItsOwnResult(t *testing.T) {
	s := parallelShop(t)
	late := s.paidLate()
	ids := s.outage("INV-2", "INV-3", "INV-4", "INV-5")
	address, form := "/review/resolve?cursor=&tenant="+s.ID, decisionForm("failed", "not in the dashboard")
	assert.Contains(t, s.console(address, form, http.StatusBadRequest), "tick the items")
	boxes := tickBox.FindAllStringSubmatch(s.console("/review?tenant="+s.ID, nil, http.StatusOK), -1)
	require.Len(t, boxes, len(ids), "the late success has no box")
	for _, box := range boxes[:3] {
		form.Add("tick", box[1])
	}
	s.decideOn(s.console("/operations/"+ids[1], nil, http.StatusOK), "Budi", "canceled", http.StatusSeeOther)

	page := wordsOf(s.console(address, form, http.StatusOK))
	assert.Contains(t, page, "2 of 3 resolved")
	assert.Contains(t, page, ids[0]+" is failed")
	assert.Contains(t, page, "Not done: Budi already resolved "+ids[1]+" as canceled")
	for i, want := range []string{"failed", "canceled", "failed", "uncertain"} {
		assert.Equal(t, want, s.payment(ids[i]).Status, i)
	}
	assert.Contains(t, s.timeline(ids[2]).String(), "Sari resolved it as failed: not in the dashboard")
	assert.Equal(t, "late_success", s.payment(late).Review.Reason)
	assert.Contains(t, s.console(address, form, http.StatusOK), "Nothing was resolved", "a reload decides nothing")
	assert.Equal(t, 1, s.charges(), "only the late success was paid")
}

package check

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// entry adds a ledger entry, at the account that stands for the scene's merchant.
func (s *scene) entry(entryType, objectID string, amount int64) *scene {
	if s.Books == nil {
		s.Books = &Books{Merchants: map[string]string{"first": "M1", "spare": "M2"}}
	}
	s.Books.Entries = append(s.Books.Entries, merchant.LedgerEntry{Type: entryType, ObjectID: objectID, Amount: fmt.Sprint(amount), GatewayAccount: "first"})
	return s
}

func (s *scene) sold() *scene { return s.paid("a").entry("charge", "a", price) }

func (s *scene) later(d time.Duration) *scene {
	s.now = s.now.Add(d)
	return s
}

// inDashboard refunds "a" at the gateway, under the ID "d".
func (s *scene) inDashboard(amount int64) *scene {
	s.Transactions[0].Refunds = append(s.Transactions[0].Refunds, simulator.Refund{ID: "d", State: simulator.StateSettled, Amount: amount, CreatedAt: s.tick()})
	return s.book("a", simulator.MovementRefund, amount)
}

// outside has the API show a refund of "a" with the origin gateway.
func (s *scene) outside(id string, amount int64) *scene {
	s.Objects = append(s.Objects, Object{ID: id, PaymentID: "a", Origin: "gateway", Amount: fmt.Sprint(amount)})
	return s.become(id, "succeeded", "")
}

// chargeback has the gateway take a part of "a".
func (s *scene) chargeback(amount int64, state simulator.DisputeState) *scene {
	t := &s.Transactions[0]
	t.Dispute, t.Disputed = simulator.Dispute{State: state, Amount: amount, OpenedAt: s.tick(), DecidedAt: s.tick()}, amount
	if s.book("a", simulator.MovementChargeback, amount); state == simulator.DisputeWon {
		t.Disputed = 0
		s.book("a", simulator.MovementChargebackReturn, amount)
	}
	return s
}

// dispute records a dispute of "a" as a correct Sekali would, but opens no review.
func (s *scene) dispute(amount int64, status string) *scene {
	s.entry("dispute", "dsp", -amount).disputeEvent("opened").Objects[0].AmountDisputed = fmt.Sprint(amount)
	s.Books.Disputes = append(s.Books.Disputes, merchant.Dispute{ID: "dsp", PaymentID: "a", Status: status, Amount: fmt.Sprint(amount)})
	if status == "won" {
		s.entry("dispute", "dsp", amount).Objects[0].AmountDisputed = "0"
	}
	if status != "open" {
		s.disputeEvent(status)
	}
	return s
}

func (s *scene) disputeEvent(change string) *scene {
	s.announce("a", "dispute."+change).Events[len(s.Events)-1].Data = merchant.Payment{ID: "dsp", PaymentID: "a"}
	return s
}

func (s *scene) acknowledged(d simulator.Delivery) *scene {
	d.Reference, d.TransactionID, d.Status, d.At = "a-1", "a", http.StatusOK, s.tick()
	s.Deliveries = append(s.Deliveries, d)
	return s
}

// atAdyen makes every intent so far one that no read can look up.
func (s *scene) atAdyen() *scene {
	for _, intent := range s.order.Intents {
		intent.Guard.Unreadable = true
	}
	return s
}

func TestEntriesMustSumToTheGatewaysLedger(t *testing.T) {
	fee := func(s *scene) *scene { return s.sold().book("a", simulator.MovementFee, 290) }
	refunded := func(s *scene) *scene { return s.refund("r", 4000, "succeeded").shows("4000") }
	pending := func(s *scene) *scene {
		s.sold().refund("r", 4000, "pending").Transactions[0].Refunds[0].State = simulator.StatePending
		return s
	}
	expect(t, verdicts{
		"a charge and a refund": {func(s *scene) { refunded(s.sold()).entry("refund", "r", -4000) }, nil},
		"a refund not booked":   {func(s *scene) { refunded(s.sold()) }, []Kind{WrongBooks}},
		"a charge booked twice": {func(s *scene) { s.sold().entry("charge", "a", price) }, []Kind{WrongBooks}},
		"two errors that cancel out": {func(s *scene) {
			refunded(s.paid("a")).entry("charge", "a", price+1).entry("refund", "r", -4001)
		}, []Kind{WrongBooks, WrongBooks}},
		"at another account":       {func(s *scene) { s.sold().Books.Entries[0].GatewayAccount = "spare" }, []Kind{WrongBooks}},
		"in another currency":      {func(s *scene) { s.sold().Books.Entries[0].Currency = "USD" }, []Kind{WrongBooks}},
		"an entry with no object":  {func(s *scene) { s.sold().entry("adjustment", "", 1) }, []Kind{WrongBooks}},
		"a fee":                    {func(s *scene) { fee(s).entry("fee", "a", -290) }, nil},
		"a fee not booked":         {func(s *scene) { fee(s) }, []Kind{WrongBooks}},
		"a refund that is pending": {func(s *scene) { pending(s) }, nil},
		"pending and half booked":  {func(s *scene) { pending(s).entry("refund", "r", -2000) }, []Kind{WrongBooks}},
		"a wrong decision":         {func(s *scene) { s.accept("a").lostSend().guess("a", "succeeded").entry("charge", "a", price) }, nil},
		"a guess that was right, booked twice": {func(s *scene) {
			s.accept("a").send(captured).guess("a", "succeeded").entry("charge", "a", price).entry("charge", "a", price)
		}, []Kind{WrongBooks}},
	})

	s := newScene()
	pending(s).inDashboard(1000).chargeback(2000, simulator.DisputeLost)
	assert.Equal(t, BooksChecked{Entries: 1, DashboardRefunds: 1, Disputes: 1, Allowed: map[string]int{"still_pending": 1}}, Judge(s.Records).Books)
}

func TestEachDashboardRefundIsOneOutsideRefund(t *testing.T) {
	booked := func(s *scene) *scene { return s.sold().inDashboard(4000).entry("refund", "a", -4000) }
	takenForOwn := func(s *scene, review string) *scene {
		s.sold().inDashboard(4000).ask(Refund, "r", "a", 4000).become("r", "succeeded", review).shows("4000").entry("refund", "r", -4000)
		s.object("r").Attempts = []merchant.Attempt{{TransactionID: "d"}}
		return s
	}
	ownByMistake := []Kind{WrongRecord, WrongRecord, WrongBooks, WrongBooks}
	expect(t, verdicts{
		"recorded": {func(s *scene) {
			s.sold().inDashboard(4000).outside("o", 4000).shows("4000").entry("refund", "o", -4000)
		}, nil},
		"not recorded":                {func(s *scene) { booked(s) }, []Kind{WrongRecord}},
		"recorded twice":              {func(s *scene) { booked(s).outside("o", 4000).outside("p", 4000).shows("8000") }, []Kind{WrongRecord}},
		"with another amount":         {func(s *scene) { booked(s).outside("o", 3000).shows("3000") }, []Kind{WrongRecord}},
		"not in amount_refunded":      {func(s *scene) { booked(s).outside("o", 4000) }, []Kind{WrongRecord}},
		"announced twice":             {func(s *scene) { booked(s).outside("o", 4000).shows("4000").become("o", "succeeded", "") }, []Kind{DuplicateEvent}},
		"an own refund shown outside": {func(s *scene) { s.sold().outside("o", 4000).shows("4000") }, []Kind{WrongRecord}},
		"taken for an own refund":     {func(s *scene) { takenForOwn(s, "late_success") }, ownByMistake},
		"at Adyen, in silence":        {func(s *scene) { takenForOwn(s, "").atAdyen() }, ownByMistake},
		"at Adyen, and flagged":       {func(s *scene) { takenForOwn(s, "late_success").atAdyen() }, nil},
		"flagged, and booked twice": {func(s *scene) {
			takenForOwn(s, "late_success").atAdyen().entry("refund", "a", -4000)
		}, []Kind{WrongBooks}},
	})
}

func TestDisputesMatchTheGateways(t *testing.T) {
	open := func(s *scene) *scene { return s.sold().chargeback(4000, simulator.DisputeOpen) }
	lost := func(s *scene) *scene { return s.sold().chargeback(4000, simulator.DisputeLost) }
	won := func(s *scene) *scene { return s.sold().chargeback(4000, simulator.DisputeWon) }
	expect(t, verdicts{
		"open and seen":          {func(s *scene) { open(s).dispute(4000, "open").decide("succeeded", "disputed", Accepted) }, nil},
		"open and unseen":        {func(s *scene) { open(s).dispute(4000, "open").decide("succeeded", "late_success", Accepted) }, []Kind{WrongRecord}},
		"lost":                   {func(s *scene) { lost(s).dispute(4000, "lost") }, nil},
		"lost and unknown":       {func(s *scene) { lost(s) }, []Kind{WrongRecord, WrongBooks}},
		"with another amount":    {func(s *scene) { lost(s).dispute(3000, "lost") }, []Kind{WrongRecord, WrongBooks}},
		"not in amount_disputed": {func(s *scene) { lost(s).dispute(4000, "lost").Objects[0].AmountDisputed = "0" }, []Kind{WrongRecord}},
		"won":                    {func(s *scene) { won(s).dispute(4000, "won") }, nil},
		"won, and shown as lost": {func(s *scene) { won(s).dispute(4000, "lost") }, []Kind{WrongRecord, WrongBooks}},
		"won and unknown":        {func(s *scene) { won(s) }, []Kind{WrongRecord}},
		"won without a trace":    {func(s *scene) { won(s).intent().Guard.ShowsOnlyChargeback = true }, nil},
		"announced twice":        {func(s *scene) { lost(s).dispute(4000, "lost").disputeEvent("lost") }, []Kind{DuplicateEvent}},
		"its result not announced": {func(s *scene) {
			lost(s).dispute(4000, "lost").Events = s.Events[:len(s.Events)-1]
		}, []Kind{MissingEvent}},
	})
}

func TestNoRefundExceedsWhatSekaliCouldKnowToBeLeft(t *testing.T) {
	payout := func(s *scene, amount int64) *scene {
		s.payOut("s", "a", amount, "succeeded").shows(fmt.Sprint(amount)).intent().AskedAt = s.now.Add(-3 * time.Second)
		return s
	}
	silent := func(s *scene) *scene { return s.paid("a").inDashboard(4000).later(10 * time.Second) }
	told := func(s *scene) *scene {
		return silent(s).acknowledged(simulator.Delivery{RefundID: "d"}).later(time.Minute)
	}
	refused := func(s *scene, amount int64) *scene {
		return s.ask(Refund, "r", "a", amount).request(simulator.CallRefund, simulator.ResultProcessed).become("r", "failed", "")
	}
	inDashboardAfterwards := func(s *scene) *scene {
		return payout(s.sold(), price).entry("refund", "s", -price).inDashboard(1).outside("o", 1).entry("refund", "o", -1).shows("10001")
	}
	over := []Kind{OverRefund}
	expect(t, verdicts{
		"the rest by payout": {func(s *scene) { payout(silent(s), 6000) }, nil},
		"more by payout":     {func(s *scene) { payout(silent(s), 6001) }, over},
		"more, together with an own refund": {func(s *scene) {
			payout(silent(s).refund("r", 1000, "succeeded").later(time.Minute), 5001).shows("6001")
		}, over},
		"more by payout, as the status lags": {func(s *scene) {
			payout(silent(s), 6001).Requests[0] = simulator.LoggedRequest{Reference: "a-1", Fault: simulator.StatusStale, ReceivedAt: s.intent().AskedAt}
		}, nil},
		"more by payout, where nothing can be read": {func(s *scene) { payout(silent(s).atAdyen(), 6001) }, nil},
		"more by payout, after a callback":          {func(s *scene) { payout(told(s).atAdyen(), 6001) }, over},
		"by payout, after a chargeback":             {func(s *scene) { payout(s.paid("a").chargeback(4000, simulator.DisputeLost).later(time.Minute), 6001) }, over},
		"by payout, after a dispute was won":        {func(s *scene) { payout(s.paid("a").chargeback(4000, simulator.DisputeWon).later(time.Minute), price) }, nil},
		"more, before any news":                     {func(s *scene) { refused(silent(s), 6001) }, nil},
		"more, after an unsigned callback":          {func(s *scene) { refused(told(s), 6001) }, nil},
		"more, after a signed callback":             {func(s *scene) { refused(told(s).atAdyen(), 6001) }, over},
		"more, after a read":                        {func(s *scene) { refused(silent(s).outside("o", 4000).shows("4000").later(time.Minute), 6001) }, over},
		"more, after a dispute's callback": {func(s *scene) {
			refused(s.paid("a").chargeback(4000, simulator.DisputeOpen).acknowledged(simulator.Delivery{Dispute: simulator.DisputeOpen}).later(time.Minute), 6001)
		}, over},
		"in the dashboard afterwards, and flagged": {func(s *scene) { inDashboardAfterwards(s).object("a").Review.Reason = "over_refunded" }, nil},
		"in the dashboard afterwards, in silence":  {func(s *scene) { inDashboardAfterwards(s) }, over},
	})
}

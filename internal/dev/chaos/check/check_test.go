package check

import (
	"cmp"
	"fmt"
	"go/build"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const price = 10_000

// scene builds the records of one order, a second at each step.
type scene struct {
	Records
	order *Order
	now   time.Time
}

func newScene() *scene {
	order := &Order{ID: "order"}
	return &scene{Orders: []*Order{order}, order: order, now: time.Unix(1_800_000_000, 0)}
}

func (s *scene) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *scene) accept(id string) *scene {
	return s.ask(Payment, id, "", price)
}

func (s *scene) ask(operation Operation, id, paymentID string, amount int64) *scene {
	text := fmt.Sprint(amount)
	s.order.Intents = append(s.order.Intents, &Intent{
		Operation: operation, ID: id, PaymentID: paymentID, Amount: text, Guard: Guard{KeyWindow: 5 * time.Minute, UniqueReference: true},
	})
	if operation != Capture && operation != Cancel {
		s.Objects = append(s.Objects, Object{ID: id, Status: "processing", AmountCaptured: text, Amount: text})
	}
	return s
}

func (s *scene) held() *scene {
	s.accept("a").intent().Manual = true
	return s.send(simulator.StateAuthorized).become("a", "authorized", "")
}

// amend has a client told how its capture or cancel of "a" ended.
func (s *scene) amend(operation Operation, id string, amount int64, status string) *scene {
	body := fmt.Appendf(nil, `{"id": "a", "last_change": {"id": %q, "status": %q}}`, id, status)
	s.ask(operation, id, "a", amount).intent().Replies = []Reply{{Status: http.StatusOK, Body: body}}
	return s
}

func (s *scene) captured(amount int64) *scene {
	s.Transactions[0].State, s.Objects[0].AmountCaptured = simulator.StateCaptured, fmt.Sprint(amount)
	return s.book("a", simulator.MovementCharge, amount).become("a", "succeeded", "")
}

// refund has the gateway settle a refund of "a", which the API shows with a status.
func (s *scene) refund(id string, amount int64, status string) *scene {
	s.ask(Refund, id, "a", amount).request(simulator.CallRefund, simulator.ResultProcessed)
	s.Transactions[0].Refunds = append(s.Transactions[0].Refunds, simulator.Refund{ID: "gateway_" + id, Key: id + "-1", State: simulator.StateSettled})
	s.book("a", simulator.MovementRefund, amount).Movements[len(s.Movements)-1].RefundReference = id + "-1"
	return s.become(id, status, "")
}

// payOut has the gateway settle a payout, which is a refund if it names a payment.
func (s *scene) payOut(id, paymentID string, amount int64, status string) *scene {
	operation := Payout
	if paymentID != "" {
		operation = Refund
	}
	s.Transactions = append(s.Transactions, simulator.Transaction{Reference: id + "-1", State: simulator.StateSettled})
	s.ask(operation, id, paymentID, amount).request(simulator.CallPayout, simulator.ResultProcessed)
	return s.book(id, simulator.MovementPayout, amount).become(id, status, "")
}

func (s *scene) shows(refunded string) *scene {
	s.Objects[0].AmountRefunded = refunded
	return s
}

// again books the last movement once more.
func (s *scene) again() *scene {
	s.Movements = append(s.Movements, s.Movements[len(s.Movements)-1])
	return s
}

// heard has the shop receive, and read by cursor, every event so far.
func (s *scene) heard() *scene {
	s.Heard = cmp.Or(s.Heard, &Heard{})
	s.Heard.Webhooks, s.Heard.Followed = append(s.Heard.Webhooks, s.Events...), append(s.Heard.Followed, s.Events...)
	return s
}

func (s *scene) intent() *Intent { return s.order.Intents[len(s.order.Intents)-1] }

func (s *scene) request(call simulator.Call, result simulator.Result) *scene {
	s.Requests = append(s.Requests, simulator.LoggedRequest{
		ReceivedAt: s.tick(), Call: call, Reference: s.intent().ID + "-1", IdempotencyKey: "key", Result: result,
	})
	return s
}

func (s *scene) lostSend() *scene { return s.request(simulator.CallCharge, simulator.ResultDropped) }
func (s *scene) read() *scene     { return s.request(simulator.CallStatus, simulator.ResultProcessed) }

func (s *scene) send(state simulator.State) *scene {
	id := s.intent().ID
	s.Transactions = append(s.Transactions, simulator.Transaction{ID: id, Reference: id + "-1", State: state})
	if state.Paid() {
		s.book(id, simulator.MovementCharge, price)
	}
	return s.request(simulator.CallCharge, simulator.ResultProcessed)
}

func (s *scene) book(id string, kind simulator.MovementKind, amount int64) *scene {
	s.Movements = append(s.Movements, simulator.Movement{Kind: kind, Merchant: "M1", At: s.now, Reference: id + "-1", TransactionID: id, Amount: amount})
	return s
}

// become changes a status as a correct Sekali would, so the order's first success brings order.paid.
func (s *scene) become(id, status, review string) *scene {
	p := s.object(id)
	p.Status, p.Review.Reason, p.UpdatedAt = status, review, s.tick()
	s.announce(id, "payment."+status)
	if status == "succeeded" && !slices.ContainsFunc(s.Events, func(e Event) bool { return e.Type == orderPaid }) {
		s.announce(id, orderPaid)
	}
	return s
}

func (s *scene) object(id string) *Object {
	return &s.Objects[slices.IndexFunc(s.Objects, func(o Object) bool { return o.ID == id })]
}

func (s *scene) announce(id, eventType string) *scene {
	event := Event{ID: fmt.Sprint(id, s.tick().Unix()), Type: eventType, Sequence: 1, Data: s.object(id).Payment, Timestamp: s.now}
	for _, earlier := range s.Events {
		if earlier.subject() == id {
			event.Sequence++
		}
	}
	s.Events = append(s.Events, event)
	return s
}

func (s *scene) tell(status int, id, extra string) *scene {
	body := fmt.Appendf(nil, `{"id": %q, "status": "succeeded"}%s`, id, extra)
	s.intent().Replies = append(s.intent().Replies, Reply{At: s.tick(), Status: status, Body: body})
	return s
}

func (s *scene) paid(id string) *scene {
	return s.accept(id).send(simulator.StateCaptured).become(id, "succeeded", "")
}

func (s *scene) underpaid() *scene {
	s.accept("a").send(simulator.StatePending).become("a", "uncertain", "").become("a", "pending", "")
	return s.book("a", simulator.MovementCharge, price-1).become("a", "uncertain", "amount_mismatch")
}

// paidBothWays has the payer pay an expired code after paying by card.
func (s *scene) paidBothWays(review string) *scene {
	s.accept("a").send(simulator.StateExpired).become("a", "expired", "").paid("b")
	s.order.PaidLate = []string{"a"}
	return s.book("a", simulator.MovementCharge, price).become("a", "succeeded", review)
}

// paidLate has the payer pay an expired code that the API last showed with a status.
func (s *scene) paidLate(shown string) *scene {
	s.accept("a").send(simulator.StateExpired).become("a", shown, "")
	s.order.PaidLate = []string{"a"}
	return s.book("a", simulator.MovementCharge, price).become("a", "succeeded", "")
}

// verdicts gives each scene, by name, and the violations that it must lead to.
type verdicts map[string]struct {
	play func(*scene)
	want []Kind
}

func expect(t *testing.T, cases verdicts) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.play(s)
			var found []Kind
			for _, violation := range Judge(s.Records).Violations {
				found = append(found, violation.Kind)
			}
			assert.Equal(t, c.want, found)
		})
	}
}

const captured = simulator.StateCaptured

func TestJudge(t *testing.T) {
	expect(t, verdicts{
		"paid at once":                             {func(s *scene) { s.paid("a").tell(201, "a", "").tell(503, "", "").tell(201, "a", "") }, nil},
		"resent after a read":                      {func(s *scene) { s.accept("a").lostSend().read().send(captured).become("a", "succeeded", "") }, nil},
		"paid after a decline":                     {func(s *scene) { s.accept("a").send(simulator.StateDenied).become("a", "failed", "").paid("b") }, nil},
		"uncertain in review":                      {func(s *scene) { s.accept("a").lostSend().become("a", "uncertain", "unresolved") }, nil},
		"in doubt, and then paid the wrong amount": {func(s *scene) { s.underpaid() }, nil},
		"wrong amount announced twice":             {func(s *scene) { s.underpaid().become("a", "uncertain", "amount_mismatch") }, []Kind{DuplicateEvent}},
		"flagged duplicate":                        {func(s *scene) { s.paidBothWays("duplicate_payment") }, nil},

		"paid late, before the expiry was heard": {func(s *scene) { s.paidLate("pending") }, nil},
		"paid late, and not flagged":             {func(s *scene) { s.paidLate("expired") }, []Kind{WrongRecord}},

		"unflagged duplicate":    {func(s *scene) { s.paidBothWays("") }, []Kind{DoubleCharge, WrongRecord}},
		"duplicate flagged late": {func(s *scene) { s.paidBothWays("late_success") }, []Kind{DoubleCharge}},
		"duplicate of our making": {func(s *scene) {
			s.paidBothWays("duplicate_payment").order.PaidLate = nil
		}, []Kind{DoubleCharge, FalseFailure}},
		"two keys both paid": {func(s *scene) { s.paid("a").paid("b") }, []Kind{DoubleCharge, OrderShared}},
		"two codes at once": {func(s *scene) {
			s.accept("a").send(simulator.StatePending).become("a", "pending", "").paid("b")
		}, []Kind{OrderShared}},
		"resent blind": {func(s *scene) { s.accept("a").lostSend().send(captured).become("a", "succeeded", "") }, []Kind{BlindResend}},
		"resent after a failed read": {func(s *scene) {
			s.accept("a").lostSend().request(simulator.CallStatus, simulator.ResultDropped).send(captured).become("a", "succeeded", "")
		}, []Kind{BlindResend}},
		"resent with other bytes": {func(s *scene) {
			s.accept("a").lostSend().read().send(captured).become("a", "succeeded", "").Requests[2].BodyHash = "other"
		}, []Kind{UnsafeResend}},
		"resent at once with no key": {func(s *scene) {
			s.accept("a").lostSend().read().send(captured).become("a", "succeeded", "").intent().Guard.KeyWindow = 0
		}, []Kind{UnsafeResend}},
		"failed by a timeout": {func(s *scene) { s.accept("a").lostSend().become("a", "failed", "") }, []Kind{FalseFailure}},
		"failed though paid":  {func(s *scene) { s.accept("a").send(captured).become("a", "failed", "") }, []Kind{FalseFailure, LostPayment}},
		"paid and not heard":  {func(s *scene) { s.accept("a").send(captured).become("a", "pending", "") }, []Kind{LostPayment}},
		"accepted and gone":   {func(s *scene) { s.accept("a").tell(http.StatusAccepted, "a", "").Objects = nil }, []Kind{LostPayment}},
		"reversal not heard": {func(s *scene) {
			s.paid("a").book("a", simulator.MovementReversal, price).order.Reversed = []string{"a"}
		}, []Kind{WrongRecord}},
		"another amount":    {func(s *scene) { s.paid("a").Movements[0].Amount++ }, []Kind{WrongRecord}},
		"announced twice":   {func(s *scene) { s.paid("a").become("a", "succeeded", "") }, []Kind{DuplicateEvent}},
		"never announced":   {func(s *scene) { s.paid("a").Events = nil }, []Kind{MissingEvent}},
		"two answers":       {func(s *scene) { s.paid("a").tell(201, "a", "").tell(201, "a", " ") }, []Kind{KeyBroken}},
		"two IDs":           {func(s *scene) { s.paid("a").tell(201, "b", "") }, []Kind{KeyBroken}},
		"a 500":             {func(s *scene) { s.paid("a").tell(500, "", "") }, []Kind{KeyBroken}},
		"altered and taken": {func(s *scene) { s.paid("a").tell(201, "a", "").intent().Replies[0].Altered = true }, []Kind{KeyBroken}},
		"a stray charge":    {func(s *scene) { s.paid("a").book("z", simulator.MovementCharge, price) }, []Kind{KeyBroken}},
		"forgotten":         {func(s *scene) { s.accept("a") }, []Kind{Unresolved}},

		"in doubt before and after the payer's consent": {func(s *scene) {
			s.accept("a").become("a", "uncertain", "").become("a", "pending", "").become("a", "uncertain", "unresolved").intent().Guard.Unclosable = true
		}, nil},
		"one doubt announced twice": {func(s *scene) {
			s.accept("a").become("a", "uncertain", "").become("a", "uncertain", "unresolved").intent().Guard.Unclosable = true
		}, []Kind{DuplicateEvent}},
		"booked in cents":                {func(s *scene) { m := &s.paid("a").Movements[0]; m.Amount, m.Decimals = 100*price, 2 }, nil},
		"partly captured":                {func(s *scene) { s.held().amend(Capture, "c", 6000, "succeeded").captured(6000) }, nil},
		"captured beyond what was asked": {func(s *scene) { s.held().amend(Capture, "c", 6000, "succeeded").captured(price) }, []Kind{WrongRecord}},
		"captured after its client left": {func(s *scene) { s.held().ask(Capture, "c", "a", price).captured(price).Objects[0].LastChange.ID = "c" }, nil},
		"captured unasked":               {func(s *scene) { s.held().captured(price) }, []Kind{WrongRecord}},
		"captured under two keys": {func(s *scene) {
			s.held().amend(Capture, "c", price, "succeeded").amend(Capture, "d", price, "succeeded").captured(price)
		}, []Kind{DoubleCapture}},
		"captured twice in the ledger": {func(s *scene) {
			s.held().amend(Capture, "c", price, "succeeded").captured(price).again()
		}, []Kind{DoubleCharge, DoubleCapture}},
		"capture falsely failed": {func(s *scene) { s.held().amend(Capture, "c", price, "failed").captured(price) }, []Kind{FalseFailure}},
		"capture forgotten":      {func(s *scene) { s.held().Objects[0].LastChange.Status = "uncertain" }, []Kind{Unresolved}},
		"cancel had no effect":   {func(s *scene) { s.held().amend(Cancel, "c", price, "succeeded") }, []Kind{WrongRecord}},
		"cancel undid a payment": {func(s *scene) {
			s.paid("a").book("a", simulator.MovementReversal, price).become("a", "reversed", "").Transactions[0].State = simulator.StateCanceled
		}, []Kind{UndonePayment}},

		"refunded in parts": {func(s *scene) {
			s.paid("a").refund("r", 4000, "succeeded").payOut("s", "a", 6000, "succeeded").shows("10000")
		}, nil},
		"refunded too much": {func(s *scene) {
			s.paid("a").refund("r", 4001, "succeeded").payOut("s", "a", 6000, "succeeded").shows("10001")
		}, []Kind{OverRefund}},
		"reserved too much": {func(s *scene) {
			s.paid("a").refund("r", price, "succeeded").shows("10000").ask(Refund, "s", "a", 1).become("s", "uncertain", "unresolved")
		}, []Kind{OverRefund}},
		"refunded twice":        {func(s *scene) { s.paid("a").refund("r", 4000, "succeeded").shows("4000").again() }, []Kind{DoubleRefund}},
		"refund not counted":    {func(s *scene) { s.paid("a").refund("r", 4000, "succeeded") }, []Kind{WrongRecord}},
		"refund not heard":      {func(s *scene) { s.paid("a").refund("r", 4000, "pending") }, []Kind{LostPayment}},
		"refund falsely failed": {func(s *scene) { s.paid("a").refund("r", 4000, "failed") }, []Kind{FalseFailure, LostPayment}},
		"refund resent blind": {func(s *scene) {
			s.paid("a").refund("r", 4000, "succeeded").shows("4000").request(simulator.CallRefund, simulator.ResultReplayed)
		}, []Kind{BlindResend}},

		"paid out":                  {func(s *scene) { s.payOut("p", "", price, "succeeded") }, nil},
		"paid out twice by one key": {func(s *scene) { s.payOut("p", "", price, "succeeded").again() }, []Kind{DoublePayout}},
		"paid out by two keys": {func(s *scene) {
			s.payOut("p", "", price, "succeeded").payOut("q", "", price, "succeeded")
		}, []Kind{DoublePayout, OrderShared}},
		"payout not heard":      {func(s *scene) { s.payOut("p", "", price, "pending") }, []Kind{LostPayment}},
		"payout falsely failed": {func(s *scene) { s.payOut("p", "", price, "failed") }, []Kind{FalseFailure, LostPayment}},
		"payout failed by a timeout": {func(s *scene) {
			s.ask(Payout, "p", "", price).request(simulator.CallPayout, simulator.ResultDropped).become("p", "failed", "")
		}, []Kind{FalseFailure}},
		"payout came back unheard": {func(s *scene) {
			s.payOut("p", "", price, "succeeded").book("p", simulator.MovementPayoutReturn, price).Transactions[0].State = simulator.StateReversed
		}, []Kind{WrongRecord}},
	})
}

func TestImportsNoProductPackage(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	for _, path := range pkg.Imports {
		if ours, ok := strings.CutPrefix(path, "github.com/sekali/sekali/"); ok {
			assert.Contains(t, []string{"internal/dev/devstack/merchant", "internal/dev/simulator"}, ours)
		}
	}
}

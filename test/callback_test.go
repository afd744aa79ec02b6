package test

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// callBack posts a callback about a payment's first attempt, with odd spacing and text, signed with a key.
func (s *shop) callBack(payment merchant.Payment, code, status, key string, want int) {
	s.t.Helper()
	attempt := payment.Attempts[0]
	signature := sha512.Sum512([]byte(attempt.Reference + code + "150000.00" + key))
	body := fmt.Sprintf(`{ "order_id" :%q,  "status_code":%q,"gross_amount":"150000.00", "rate": 1.0, "note": "<&>",
		"transaction_id":%q, "transaction_status":%q, "signature_key":"%x"}`, attempt.Reference, code, attempt.TransactionID, status, signature)
	response, err := merchant.Client{URL: s.api.URL}.Do(s.t.Context(), merchant.Request{Method: http.MethodPost, Path: s.CallbackPath, Body: []byte(body)})
	require.NoError(s.t, err)
	require.Equal(s.t, want, response.Status, "%s", response.Body)
}

func signalled(history []*historypb.HistoryEvent) bool {
	return slices.ContainsFunc(history, func(event *historypb.HistoryEvent) bool {
		return event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == "gateway-callback"
	})
}

func TestCallbackSignalsTheWorkflowAndItsRepeatsCostNoRead(t *testing.T) {
	s := parallelShop(t)
	id := s.create(transfer("bca")).ID
	s.fault(simulator.Fault{Kind: simulator.CallbackRepeated, State: simulator.StateSettled, Copies: 10})
	s.pay(id, simulator.PayOptions{})
	assert.False(t, s.await(id, "succeeded").PaidAt.IsZero())
	assert.True(t, signalled(s.history(s.workflowID(id))))
	s.eventually("nothing is due", func() bool { return s.settled(id) })

	calls := s.calls()
	s.resendCallback(simulator.Target{Reference: id}, 0)
	assert.True(t, s.settled(id))
	assert.Equal(t, calls, s.calls())
	assert.Equal(t, []string{"payment.pending", "order.paid", "payment.succeeded"}, s.events(id))
	assert.Contains(t, s.timeline(id).String(), "is settlement (11 times)")
	assert.Regexp(t, `"msg":"duplicate callback".*`+id, s.logs())
}

// settled reports whether the payment has no work left.
func (s *shop) settled(id string) bool {
	var settled bool
	require.NoError(s.t, database.QueryRow(s.t.Context(), "SELECT due_at IS NULL FROM operations WHERE id = $1", id).Scan(&settled))
	return settled
}

func TestCallbackThatTheGatewayAwaitsBeforeItReplies(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.CallbackEarly})
	payment := s.create(savedCard())
	assert.Equal(t, "succeeded", payment.Status)
	s.history(s.workflowID(payment.ID))
	assert.Equal(t, []string{"order.paid", "payment.succeeded"}, s.events(payment.ID))
	assert.Len(t, s.requests(charge), 1)
}

func TestCallbackAnswersAChargeWhoseReplyHangs(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.LoseReply})
	assert.Equal(t, []string{"order.paid", "payment.succeeded"}, s.events(s.create(savedCard()).ID))
	assert.Equal(t, 1, s.charges())
}

func TestOneOutcomeMakesTheSameEventsHoweverItArrives(t *testing.T) {
	t.Parallel()
	for name, learn := range map[string]func(*shop, string){
		"callback": func(s *shop, id string) { s.pay(id, simulator.PayOptions{}) },
		"poll":     func(s *shop, id string) { s.pay(id, simulator.PayOptions{Silent: true}) },
		"refresh": func(s *shop, id string) {
			s.pay(id, simulator.PayOptions{Silent: true})
			assert.Equal(s.t, "succeeded", s.send(refresh(id), http.StatusOK).Status)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelShop(t)
			id := s.create(transfer("bni")).ID
			learn(s, id)
			s.history(s.workflowID(id))
			assert.Equal(t, []string{"payment.pending", "order.paid", "payment.succeeded"}, s.events(id))
		})
	}
}

func TestCallbackIsOnlyAReasonToRead(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	payment := s.create(transfer("bca"))
	s.callBack(payment, "200", "settlement", "SB-Mid-server-someone-else", http.StatusUnauthorized)
	assert.NotContains(t, s.timeline(payment.ID).String(), "callback")

	// The signature does not cover the status, so a pending callback can be altered to say "paid".
	s.callBack(payment, "201", "settlement", s.ServerKey, http.StatusOK)
	s.eventually("the status has been read again and again", func() bool { return len(s.requests(status)) >= 3 })
	assert.Equal(t, "pending", s.payment(payment.ID).Status)
}

func TestStatusThatLagsBehindItsCallbackIsReadAgain(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.CallbackNever, State: simulator.StatePending})
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.history(s.workflowID(id)) // nothing polls it any more

	lag := s.fault(simulator.Fault{Kind: simulator.StatusStale, Times: 3})
	s.pay(id, simulator.PayOptions{AfterExpiry: true})
	s.await(id, "succeeded")
	assert.True(t, slices.ContainsFunc(stack.Simulator.Faults(s.filter()), func(f simulator.ScriptedFault) bool {
		return f.ID == lag && f.Applied == 3
	}))
}

func TestOldCallbacksNeverMoveAPaymentBack(t *testing.T) {
	s := parallelShop(t)
	payment := s.create(transfer("bca"))
	s.pay(payment.ID, simulator.PayOptions{})
	s.history(s.workflowID(payment.ID))

	reads := len(s.requests(status))
	s.resendCallback(simulator.Target{Reference: payment.ID}, 1) // pending
	s.callBack(payment, "202", "deny", s.ServerKey, http.StatusOK)
	s.eventually("both have been looked into", func() bool { return len(s.requests(status)) >= reads+3 })
	assert.Equal(t, "succeeded", s.payment(payment.ID).Status)
	assert.Equal(t, []string{"payment.pending", "order.paid", "payment.succeeded"}, s.events(payment.ID))
}

func TestSuccessAfterExpiryReachesTheFollowUp(t *testing.T) {
	s := parallelShop(t)
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.history(s.workflowID(id))
	assert.Equal(t, "expired", s.payment(id).Status)

	s.pay(id, simulator.PayOptions{AfterExpiry: true})
	assert.Equal(t, "late_success", s.await(id, "succeeded").Review.Reason)
	// The follow-up stays open while it needs review, so its history is read as it stands.
	history, err := temporal.WorkflowService().GetWorkflowExecutionHistory(t.Context(), &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: stack.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: s.workflowID(id) + "/follow-up"},
	})
	require.NoError(t, err)
	assert.True(t, signalled(history.GetHistory().GetEvents()))
	assert.Equal(t, []string{"payment.pending", "payment.expired", "order.paid", "payment.succeeded"}, s.events(id))
	s.refused(savedCard().Pay("key-2"), http.StatusConflict, "order_conflict")
}

func TestLateSuccessOnAnOrderThatWasPaidAgainIsADuplicate(t *testing.T) {
	s := parallelShop(t)
	late := s.create(qris()).ID
	s.act(stack.Simulator.Expire, late)
	s.await(late, "expired")
	replacement := s.send(savedCard().Pay("key-2"), http.StatusCreated)

	s.pay(late, simulator.PayOptions{AfterExpiry: true})
	review := s.await(late, "succeeded").Review
	assert.Equal(t, []string{"duplicate_payment", replacement.ID}, []string{review.Reason, review.Related})
	inReview := s.list[merchant.Payment]("/v1/payments?needs_review=true")
	require.Len(t, inReview, 1)
	assert.Equal(t, late, inReview[0].ID)
}

func TestSettlementReversedToDenyFreesTheOrder(t *testing.T) {
	s := parallelShop(t)
	id := s.create(transfer("permata")).ID
	s.pay(id, simulator.PayOptions{})
	s.history(s.workflowID(id))
	s.act(stack.Simulator.Reverse, id)
	assert.Equal(t, "0", s.await(id, "reversed").AmountCaptured)

	s.resendCallback(simulator.Target{Reference: id}, 2) // settlement
	assert.Equal(t, "reversed", s.send(refresh(id), http.StatusOK).Status)
	assert.Equal(t, []string{"payment.pending", "order.paid", "payment.succeeded", "payment.reversed"}, s.events(id))
	s.send(savedCard().Pay("key-2"), http.StatusCreated)
}

func TestSecondTransactionUnderOurReferenceIsRecordedAndReviewed(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	s.act(stack.Simulator.Duplicate, id)
	s.eventually("it is in review", func() bool { return s.payment(id).Review.Reason == "second_transaction" })
	assert.Len(t, s.payment(id).Attempts, 2)
	assert.Equal(t, []string{"order.paid", "payment.succeeded", "payment.needs_review"}, s.events(id))
}

func TestCallbackForAnUnknownReferenceIsKeptAndTouchesNoOtherTenant(t *testing.T) {
	s, other := parallelShop(t), newShop(t)
	other.mute()
	theirs := other.create(transfer("bca"))
	foreign := merchant.Payment{Attempts: []merchant.Attempt{{Reference: "old-system-7", TransactionID: "t-7"}}}
	s.callBack(theirs, "200", "settlement", s.ServerKey, http.StatusOK)
	s.callBack(foreign, "200", "settlement", s.ServerKey, http.StatusOK)

	var flagged []string
	require.NoError(t, database.QueryRow(t.Context(),
		"SELECT array_agg(reference) FROM callbacks WHERE tenant_id = $1 AND needs_review", s.ID).Scan(&flagged))
	assert.Equal(t, []string{theirs.ID + "-1"}, flagged)
	assert.NotContains(t, other.timeline(theirs.ID).String(), "callback")
}

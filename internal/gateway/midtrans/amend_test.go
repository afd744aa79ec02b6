package midtrans

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const (
	refundReference = "ref_aaaaaaaaaaaaaaaaaaaaaaaaaa-1"
	byID            = "GET /v2/tx-1/status"
	held            = `"status_code":"200","transaction_status":"authorize"`
)

func onPayment(kind operation.Kind, status operation.Status, rupiah int64) gateway.Call {
	return gateway.Call{
		Kind: kind, Reference: refundReference, Key: "key-2", Amount: money.Major(rupiah, idr),
		Target: operation.Target{Reference: reference, ID: "tx-1", Status: status, Amount: rp75000, Method: card},
	}
}

func TestCallsOnAPayment(t *testing.T) {
	challenged := onPayment(operation.Cancel, operation.Pending, 75000)
	challenged.Target.AwaitsGateway = true
	for _, tc := range []struct {
		call              gateway.Call
		line, body, reply string
		status            operation.Status
	}{
		{onPayment(operation.Capture, operation.Authorized, 75000), "POST /v2/capture", `{"transaction_id":"tx-1"}`, captured, operation.Succeeded},
		{onPayment(operation.Capture, operation.Authorized, 50000), "POST /v2/capture", `{"transaction_id":"tx-1","gross_amount":50000}`, captured, operation.Succeeded},
		{onPayment(operation.Cancel, operation.Pending, 75000), "POST /v2/tx-1/expire", "", `"status_code":"407","transaction_status":"expire"`, operation.Expired},
		{onPayment(operation.Cancel, operation.Authorized, 75000), "POST /v2/tx-1/cancel", "", `"status_code":"200","transaction_status":"cancel"`, operation.Canceled},
		{challenged, "POST /v2/tx-1/deny", "", `"status_code":"200","transaction_status":"deny"`, operation.Failed},
		{onPayment(operation.Refund, operation.Succeeded, 5000), "POST /v2/tx-1/refund", `{"refund_key":"` + refundReference + `","amount":5000}`,
			`"status_code":"200","refund_chargeback_id":7,"refund_amount":"5000.00","refund_key":"` + refundReference + `"`, operation.Pending},
	} {
		f := newFake(t, map[string]canned{
			tc.line: {200, ours(tc.reply + `,"transaction_time":"2027-03-04 09:15:00"`)}, byID: {200, ours(held)},
		})
		reply := f.Send(t.Context(), tc.call)
		require.Equal(t, operation.Acknowledged, reply.Outcome, "%s: %s", tc.line, reply.Detail)
		assert.Equal(t, tc.status, reply.Transaction.Status, tc.line)
		assert.Zero(t, reply.Transaction.PaidAt, tc.line)
		sent := f.received()[len(f.received())-1]
		assert.Equal(t, tc.body, sent.body)
		assert.Equal(t, "key-2", sent.header.Get("Idempotency-Key"))
	}
}

func TestRefusalsOfCallsOnAPayment(t *testing.T) {
	refused := func(code operation.FailureCode, readFirst bool) operation.Reply {
		return operation.Reply{Outcome: operation.Refused, Code: code, ReadFirst: readFirst}
	}
	for _, tc := range []struct {
		kind          operation.Kind
		reply, status string
		want          operation.Reply
	}{
		{operation.Capture, `"status_code":"202","transaction_status":"deny"`, captured, refused(operation.Declined, false)},
		{operation.Capture, `"status_code":"412"`, captured, refused(operation.GatewayRefused, true)},
		{operation.Capture, `"status_code":"200","transaction_status":"authorize"`, captured, operation.Reply{Outcome: operation.Unknown}},
		{operation.Capture, `"status_code":"429"`, captured, operation.Reply{Outcome: operation.NotSent}},
		{operation.Cancel, `"status_code":"200","transaction_status":"cancel"`, captured, refused(operation.AlreadyPaid, true)},
		{operation.Refund, `"status_code":"412"`, captured, refused(operation.NotSettled, true)},
		{operation.Refund, `"status_code":"412"`, settled, refused(operation.GatewayRefused, true)},
		{operation.Refund, `"status_code":"414","status_message":"merchant insufficient funds"`, settled, refused(operation.InsufficientBalance, true)},
		{operation.Refund, `"status_code":"412"`, `"status_code":"500"`, operation.Reply{Outcome: operation.NotSent}},
		{operation.Refund, `"status_code":"412"`, `"status_code":"200","transaction_status":"chargeback"`, refused(operation.PaymentEnded, true)},
		{operation.Refund, `"status_code":"412"`, `"status_code":"200","transaction_status":"cancel"`, refused(operation.PaymentEnded, true)},
		{operation.Refund, `"status_code":"414"`, `"status_code":"200","transaction_status":"partial_refund","refunds":[{"refund_key":"dashboard"}]`, refused(operation.PaymentEnded, true)},
		{operation.Refund, `"status_code":"414"`, `"status_code":"200","transaction_status":"partial_refund","refunds":[{"refund_key":"` + refundReference + `"}]`, refused(operation.GatewayRefused, true)},
		{operation.Refund, `"status_code":"406"`, settled, operation.Reply{Outcome: operation.Conflict}},
		{operation.Refund, `"status_code":"500"`, settled, operation.Reply{Outcome: operation.Unknown}},
		{operation.Refund, captured, settled, operation.Reply{Outcome: operation.Unknown}},
	} {
		answer := canned{200, ours(tc.reply)}
		f := newFake(t, map[string]canned{
			"POST /v2/capture": answer, "POST /v2/tx-1/cancel": answer, "POST /v2/tx-1/refund": answer,
			"GET /v2/tx-1/status": {200, ours(tc.status)},
		})
		reply := f.Send(t.Context(), onPayment(tc.kind, operation.Authorized, 5000))
		reply.Detail = ""
		assert.Equal(t, tc.want, reply, "%s %s", tc.kind, tc.reply)
	}
}

func TestOnlyOurRefundIsReadAndReported(t *testing.T) {
	const refunds = `"transaction_status":"partial_refund","refunds":[
		{"refund_chargeback_id":6,"refund_amount":"1000.00","refund_key":"dashboard"},
		{"refund_chargeback_id":7,"refund_amount":"5000.00","refund_key":"` + refundReference + `","bank_confirmed_at":"2027-03-05 10:00:00"}]`
	want := operation.Transaction{
		ID: "7", Status: operation.Succeeded, Amount: money.Major(5000, idr), PaidAt: time.Date(2027, 3, 5, 3, 0, 0, 0, time.UTC),
	}
	q := gateway.Query{Kind: operation.Refund, Reference: refundReference, Target: onPayment(operation.Refund, operation.Succeeded, 1).Target}
	f := newFake(t, map[string]canned{"GET /v2/tx-1/status": {200, ours(`"status_code":"200",` + refunds)}})
	found, err := f.Read(t.Context(), q)
	require.NoError(t, err)
	assert.Equal(t, []operation.Transaction{want}, found)

	callbacks, err := f.Verify(t.Context(), nil, []byte(notification(refunds)))
	require.NoError(t, err)
	require.Len(t, callbacks, 2)
	assert.Equal(t, refundReference, callbacks[1].Reference)
	assert.Equal(t, want, callbacks[1].Report)

	_, err = newFake(t, nil).Read(t.Context(), q)
	assert.Error(t, err, "a payment that is not found says nothing about its refunds")
}

func TestAHoldIsCanceledOnlyAfterAReadThatShowsIt(t *testing.T) {
	for status, want := range map[canned]operation.Outcome{
		{502, "Bad Gateway"}:           operation.NotSent,
		{404, `{"status_code":"404"}`}: operation.NotSent,
		{200, ours(pending)}:           operation.NotSent,
		{200, ours(`"status_code":"200","transaction_status":"parked"`)}: operation.NotSent,
		{401, `{"status_code":"401"}`}:                                   operation.Refused,
		{200, ours(expired)}:                                             operation.Acknowledged,
	} {
		f := newFake(t, map[string]canned{byID: status})
		assert.Equal(t, want, f.Send(t.Context(), onPayment(operation.Cancel, operation.Authorized, 75000)).Outcome, status)
		assert.Equal(t, []string{byID}, f.lines(), status)
	}
}

func TestARefundsReplyMayGiveItsOwnAmountOrTheTotal(t *testing.T) {
	for reported, want := range map[string]int64{"5000.00": 5000, "12000.00": 5000, "4000.00": 4000} {
		f := newFake(t, map[string]canned{"POST /v2/tx-1/refund": {200,
			ours(`"status_code":"200","refund_chargeback_id":7,"refund_amount":"` + reported + `","refund_key":"` + refundReference + `"`)}})
		reply := f.Send(t.Context(), onPayment(operation.Refund, operation.Succeeded, 5000))
		assert.Equal(t, operation.Transaction{ID: "7", Status: operation.Pending, AwaitsGateway: true, Amount: money.Major(want, idr)}, reply.Transaction)
	}
}

func TestARefundedPaymentThatListsNoRefundsIsUnreadable(t *testing.T) {
	f := newFake(t, map[string]canned{byID: {200, ours(`"status_code":"200","transaction_status":"partial_refund","refunds":{}`)}})
	_, err := f.Read(t.Context(), gateway.Query{Kind: operation.Refund, Reference: refundReference, Target: operation.Target{Reference: reference, ID: "tx-1"}})
	assert.ErrorContains(t, err, "lists none")
}

func TestRefundWindowsFollowTheChannelAndThePayersApp(t *testing.T) {
	for _, tc := range []struct {
		method operation.Method
		issuer string
		days   time.Duration
	}{{qris, "GoPay", 45}, {qris, "BCA", 7}, {qris, "", 45}, {card, "", 180}} {
		paid := answerTo(tc.method, 200, ours(settled+`,"issuer":"`+tc.issuer+`"`)).Transaction
		target := operation.Target{Method: tc.method, Issuer: paid.Issuer}
		assert.Empty(t, Provider().RefundObstacle(target, false, tc.days*day), tc)
		assert.NotEmpty(t, Provider().RefundObstacle(target, false, tc.days*day+time.Hour), tc)
	}
}

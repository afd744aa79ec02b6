package xendit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

func TestTheFieldThatXenditRefusesIsNamed(t *testing.T) {
	for _, path := range []string{`"channel_properties.display_name"`, `["channel_properties","display_name"]`} {
		body := `{"error_code":"API_VALIDATION_ERROR","message":"` + strings.Repeat("long ", 50) + `","errors":["x",{"path":` + path + `,"message":"is bad"}]}`
		reply := newFake(t, map[string]canned{"": {400, body}}).Send(t.Context(), charge(operation.Details{Method: card}))
		assert.Equal(t, operation.Refused, reply.Outcome)
		assert.Contains(t, reply.Detail, "channel_properties.display_name is bad")
	}
}

func TestARefundBehindAnotherIsTriedAgainOnlyIfItIsNotThatRefund(t *testing.T) {
	for list, want := range map[canned]operation.Outcome{
		listOf(`{"refund_id":"rfd-1","reference_id":"other","status":"PENDING"}`): operation.NotSent,
		listOf(ours(`"refund_id":"rfd-1","status":"PENDING"`)):                    operation.Conflict,
		down: operation.Unknown,
	} {
		f := newFake(t, map[string]canned{
			"POST /v3/refunds": {400, `{"error_code":"REFUND_IN_PROGRESS"}`}, "GET /v3/refunds?payment_id=py-1": list,
		})
		assert.Equal(t, want, f.Send(t.Context(), callOf(operation.Refund, operation.Details{}, hold)).Outcome, list.body)
	}
}

func TestNothingIsSentWhileThePaymentsIDCannotBeRead(t *testing.T) {
	target := hold
	target.Handle = ""
	for _, kind := range []operation.Kind{operation.Cancel, operation.Capture, operation.Refund} {
		f := newFake(t, map[string]canned{"": down})
		assert.Equal(t, operation.NotSent, f.Send(t.Context(), callOf(kind, operation.Details{}, target)).Outcome)
		assert.True(t, strings.HasPrefix(f.last.Load().line, "GET "))
	}
}

func TestTheOrderIDGoesInTheDescriptionAndTheMetadata(t *testing.T) {
	const inMetadata = `"metadata":{"order_id":"INV-1"}}`
	for want, call := range map[string]gateway.Call{
		`"description":"INV-1",` + inMetadata:            charge(operation.Details{Method: card}),
		`"description":"INV-1: Kopi susu",` + inMetadata: charge(operation.Details{Method: card, Description: "Kopi\nsusu"}),
		`"description":"INV-1: Gaji Jose",` + inMetadata: callOf(operation.Payout, operation.Details{Destination: destination, Description: "Gaji José ☕"}, operation.Target{}),
		`"reason":"OTHERS",` + inMetadata:                callOf(operation.Refund, operation.Details{}, hold),
		`{"capture_amount":82000}`:                       callOf(operation.Capture, operation.Details{}, hold),
	} {
		f := newFake(t, nil)
		call.Version = 1
		f.Send(t.Context(), call)
		assert.Contains(t, f.last.Load().body, want)
	}
}

func TestARequiredDetailThatCannotFitIsRefusedByName(t *testing.T) {
	dana, ovo := operation.Method{Type: operation.EWallet, Wallet: "dana"}, operation.Method{Type: operation.EWallet, Wallet: "ovo"}
	challenged := operation.Method{Type: operation.Card, ThreeDS: true}
	for _, tc := range []struct {
		details operation.Details
		param   string
	}{
		{operation.Details{Method: dana, ReturnURL: "http://shop.example/"}, "return_url"},
		{operation.Details{Method: dana, ReturnURL: "tokocontoh://"}, "return_url"},
		{operation.Details{Method: dana, ReturnURL: "https://a"}, "return_url"},
		{operation.Details{Method: dana, ReturnURL: "https://a.id/" + strings.Repeat("a", 243)}, "return_url"},
		{operation.Details{Method: challenged}, "return_url"},
		{operation.Details{Method: challenged, ReturnURL: "http://shop.example/"}, "return_url"},
		{operation.Details{Method: ovo, Customer: operation.Customer{Phone: "+14155550100"}}, "customer.phone"},
	} {
		_, refusal := Provider().Offer(money.Major(82_000, idr), tc.details)
		require.NotNil(t, refusal, tc.details)
		assert.Equal(t, tc.param, refusal.Param)
	}
	for _, name := range []string{strings.Repeat("a", 101), "\u200b"} {
		refusal := Provider().Payouts[0].Check(operation.Details{Destination: operation.Destination{AccountName: name}})
		require.NotNil(t, refusal)
		assert.Equal(t, "destination.account_name", refusal.Param)
	}
}

package xendit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

var (
	ownReference = operation.NewID(operation.Charge, "shop", "1").Reference(1)
	paidToSekali = canned{200, strings.Replace(paymentIn("SUCCEEDED").body, reference, ownReference, 1)}
)

func TestAnOutsideRefundsCallbackIsAboutItsPayment(t *testing.T) {
	refund := func(fields string) []byte {
		return []byte(`{"event":"refund.succeeded","data":{"id":"rfd-1","status":"SUCCEEDED","amount":500,` + fields + `}}`)
	}
	f := newFake(t, map[string]canned{"GET /v3/payments/py-1": paidToSekali, "GET /v3/payment_requests/pr-1": paidToSekali})
	for _, fields := range []string{
		`"payment_id":"py-1"`, `"payment_id":"py-1","reference_id":"ticket 42"`, `"payment_id":"py-1","reference_id":"` + ownReference + `"`,
		`"payment_id":"pr-1","payment_request_id":"pr-1"`,
	} {
		callbacks, err := f.Verify(t.Context(), authentic, refund(fields))
		require.NoError(t, err, fields)
		require.Len(t, callbacks, 1, fields)
		assert.Equal(t, ownReference, callbacks[0].Reference)
		assert.Equal(t, "pr-1", callbacks[0].Report.ID)
		assert.Equal(t, "rfd-1", callbacks[0].Report.Returns.Refunds[0].ID)
	}
	for id, other := range map[string]canned{"py-1": paymentIn("SUCCEEDED"), "ewc_1": {404, notFound}, "qr_1": {400, `{"error_code":"API_VALIDATION_ERROR"}`}} {
		callbacks, err := newFake(t, map[string]canned{"": other}).Verify(t.Context(), authentic, refund(`"payment_id":"`+id+`"`))
		require.NoError(t, err)
		assert.Empty(t, callbacks, "another system's payment")
	}
	for _, failure := range []canned{down, {404, notFound}, {401, `{"error_code":"INVALID_API_KEY"}`}} {
		_, err := newFake(t, map[string]canned{"": failure}).Verify(t.Context(), authentic, refund(`"payment_id":"py-1"`))
		require.Error(t, err)
		assert.NotErrorIs(t, err, gateway.ErrMalformed, "Xendit is asked to send it again")
	}
}

func TestReturnsAreGivenOnlyWhenTheListsAreComplete(t *testing.T) {
	const refund = `{"refund_id":"rfd-1","payment_id":"py-1","status":"SUCCEEDED","amount":500}`
	disputeIn := func(status, terminal string) canned {
		return listOf(`{"id":"d-1","payment_id":"py-1","status":"` + status + `","amount":{"initial":"900.00","terminal":` + terminal + `}}`)
	}
	chargeback := func(status, cashflow string) string {
		return ours(`"type":"CHARGEBACK","status":"` + status + `","cashflow":"` + cashflow + `"`)
	}
	taken, dana := chargeback("SUCCESS", "MONEY_OUT"), operation.Method{Type: operation.EWallet, Wallet: "dana"}
	for name, tc := range map[string]struct {
		method                    operation.Method
		refunds, disputes, booked canned
		want                      string
	}{
		"nothing":                 {card, none, none, none, ""},
		"refunds are down":        {card, down, none, none, "unknown"},
		"disputes are down":       {card, listOf(refund), down, none, "unknown"},
		"disputes are forbidden":  {card, listOf(refund), canned{403, `{"error_code":"RESTRICTED_ACCESS"}`}, none, "rfd-1"},
		"more refunds":            {card, canned{200, `{"data":[],"has_more":true}`}, none, none, "unknown"},
		"more disputes":           {card, none, canned{200, `{"data":[],"pagination":{"has_more":true}}`}, none, "unknown"},
		"another payment's":       {card, listOf(strings.Replace(refund, "py-1", "py-2", 1)), none, none, "unknown"},
		"under review":            {card, none, disputeIn("UNDER_REVIEW", "null"), none, "d-1 open 900"},
		"partly lost":             {card, none, disputeIn("LOST", `"400.00"`), none, "d-1 lost 400"},
		"partly won":              {card, none, disputeIn("WON", `"400.00"`), none, ""},
		"an object and an entry":  {card, none, disputeIn("LOST", "null"), listOf(taken), "d-1 lost 900"},
		"a wallet's entry":        {dana, none, down, listOf(taken), "pr-1 lost 82000"},
		"an entry is paid back":   {dana, none, down, listOf(chargeback("SUCCESS", "MONEY_IN"), taken), "pr-1 won 82000"},
		"an entry is pending":     {dana, none, down, listOf(chargeback("PENDING", "MONEY_OUT")), ""},
		"a wallet's list is down": {dana, none, none, down, "unknown"},
	} {
		f := newFake(t, map[string]canned{
			"GET /v3/payments/py-1": paymentIn("SUCCEEDED"), listBooked: tc.booked,
			"GET /v3/refunds?payment_id=py-1": tc.refunds, "GET /v1/disputes?payment_id=py-1": tc.disputes,
		})
		found, err := f.Read(t.Context(), gateway.Query{
			Kind: operation.Charge, Reference: reference, Details: operation.Details{Method: tc.method}, Handles: []string{"py-1"}, WantReturns: true,
		})
		require.NoError(t, err, name)
		require.Len(t, found, 1, name)
		got := []string{"unknown"}
		if returns := found[0].Returns; returns != nil {
			got = nil
			for _, r := range returns.Refunds {
				got = append(got, r.ID)
			}
			for _, d := range returns.Disputes {
				got = append(got, fmt.Sprint(d.ID, " ", d.Status, " ", d.Amount.Minor/100))
			}
		}
		assert.Equal(t, tc.want, strings.Join(got, " "), name)
	}
}

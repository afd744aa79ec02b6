package stripe

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

func readReturns(t *testing.T, c *client, intentID string) operation.Transaction {
	found, err := c.Read(t.Context(), gateway.Query{KnownIDs: []string{intentID}, WantReturns: true})
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

func TestEachDisputeStatusHasItsResultAndStage(t *testing.T) {
	const taken, returned = `{"amount":-4200,"created":1800000100}`, `{"amount":4200,"created":1800000200}`
	at := func(seconds int64) time.Time { return time.Unix(1800000000+seconds, 0).UTC() }
	for _, tc := range []struct {
		status, balance string
		want            operation.DisputeReport
	}{
		{"warning_needs_response", "", operation.DisputeReport{Status: operation.DisputeOpen, Stage: stageInquiry, NothingTaken: true, At: at(0)}},
		{"warning_under_review", "", operation.DisputeReport{Status: operation.DisputeOpen, Stage: stageInquiry, NothingTaken: true, At: at(0)}},
		{"warning_closed", "", operation.DisputeReport{Status: operation.DisputeWon, Stage: stageInquiryClosed}},
		{"needs_response", taken, operation.DisputeReport{Status: operation.DisputeOpen, Stage: stageChargeback, At: at(100)}},
		{"under_review", taken, operation.DisputeReport{Status: operation.DisputeOpen, Stage: stageChargeback, At: at(100)}},
		{"lost", taken, operation.DisputeReport{Status: operation.DisputeLost, Stage: stageLost}},
		{"won", returned + "," + taken, operation.DisputeReport{Status: operation.DisputeWon, Stage: stageWon, At: at(200)}},
		{"prevented", "", operation.DisputeReport{Status: operation.DisputeWon, Stage: stageInquiryClosed}},
		{"prevented", taken, operation.DisputeReport{Status: operation.DisputeLost, Stage: stageLost, At: at(100)}},
	} {
		o, err := wire.Decode[object](fmt.Appendf(nil, `{"id":"du_1","status":%q,"amount":4200,"currency":"usd","created":1800000000,
			"evidence_details":{"due_by":1800000900},"balance_transactions":[%s]}`, tc.status, tc.balance))
		require.NoError(t, err)
		tc.want.ID, tc.want.Amount, tc.want.DueBy = "du_1", dollars, at(900)
		assert.Equal(t, []operation.DisputeReport{tc.want}, disputeReports(o), tc.status)
	}
	assert.Empty(t, disputeReports(object{ID: "du_1", Status: "new", Amount: "4200", Currency: "usd"}, object{ID: "du_1", Status: "lost"}))
}

func TestReturnsTakeMoreRequestsOnlyWhenTheChargeCannotShowThem(t *testing.T) {
	c, sim := simulate(t)
	id := pay(t, c, "pay-1", "pm_card_visa", card).Transaction.ID
	target := simulator.Target{TransactionID: id}
	expect := func(refunds, disputes, requests int) {
		t.Helper()
		before := len(sim.Requests(simulator.Filter{}))
		returns := readReturns(t, c, id).Returns
		require.NotNil(t, returns)
		got := []int{len(returns.Refunds), len(returns.Disputes), len(sim.Requests(simulator.Filter{})) - before}
		assert.Equal(t, []int{refunds, disputes, requests}, got)
	}
	expect(0, 0, 1)
	for count := 1; count <= 101; count++ {
		_, err := sim.RefundInDashboard(target, simulator.PartOptions{Amount: 1})
		require.NoError(t, err)
		if count == 10 {
			expect(10, 0, 1)
		}
	}
	expect(101, 0, 3)
	_, err := sim.Dispute(target)
	require.NoError(t, err)
	expect(101, 1, 4)

	found, err := c.Read(t.Context(), gateway.Query{Reference: "pay-1", WantReturns: true})
	require.NoError(t, err)
	assert.Equal(t, []operation.Transaction{readReturns(t, c, id)}, found, "a payment that is found by its reference has them too")
}

func TestAListThatFailsLeavesTheReadWorking(t *testing.T) {
	const refund = `{"id":"re_1","status":"pending","amount":100,"currency":"usd"}`
	for name, tc := range map[string]struct {
		refunds     string
		listStatus  int
		wantRefunds bool
	}{
		"refunds cannot be listed":    {`{"data":[],"has_more":true}`, 500, false},
		"a refund cannot be read":     {`{"data":[{"id":"re_1","status":"new"}]}`, 403, false},
		"disputes cannot be listed":   {`{"data":[` + refund + `]}`, 500, false},
		"disputes are never readable": {`{"data":[` + refund + `]}`, 403, true},
	} {
		got := readReturns(t, serve(t, func(r *http.Request) (int, string) {
			if strings.HasPrefix(r.URL.Path, intentsPath) {
				return 200, intentJSON(`"status":"succeeded","amount_received":4200,"latest_charge":{"disputed":true,"refunds":` + tc.refunds + `}`)
			}
			return tc.listStatus, `{"error":{"type":"invalid_request_error"}}`
		}), "pi_1")
		assert.True(t, got.Status == operation.Succeeded && got.Disputed, name)
		if assert.Equal(t, tc.wantRefunds, got.Returns != nil, name) && tc.wantRefunds {
			assert.Len(t, got.Returns.Refunds, 1)
		}
	}
}

func TestNewsOfAnotherRefundIsAboutItsPayment(t *testing.T) {
	const refund = `{"object":"refund","id":"re_2","status":"succeeded","amount":4200,"currency":"usd","created":1800000000,
		"payment_intent":"pi_1","metadata":{"ref":"till-4"}}`
	named := &operation.Returns{Refunds: []operation.RefundReport{{
		ID: "re_2", Status: operation.Succeeded, Amount: dollars, PaidAt: time.Unix(1800000000, 0).UTC(), Reference: "till-4",
	}}}
	const charge = `{"object":"charge","id":"ch_1","payment_intent":"pi_1"`
	for body, want := range map[string]*operation.Returns{
		eventJSON("refund.created", refund):                                      named,
		eventJSON("charge.refunded", charge+`,"refunds":{"data":[`+refund+`]}}`): named,
		eventJSON("charge.refunded", charge+`}`):                                 {},
	} {
		got, err := answering(t, 200, paidIntent).Verify(t.Context(), signed(body), []byte(body))
		require.NoError(t, err)
		require.Len(t, got, 1)
		assert.Equal(t, "pay-1", got[0].Reference)
		assert.Equal(t, operation.Transaction{ID: "pi_1", Status: operation.Succeeded, Amount: dollars, Returns: want}, got[0].Report)

		got, err = answering(t, 200, `{"id":"pi_1","metadata":{}}`).Verify(t.Context(), signed(body), []byte(body))
		require.NoError(t, err)
		assert.Empty(t, got, "the payment belongs to another system")
	}
}

package paypal

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const (
	ownRefund = "ref_aaaaaaaaaaaaaaaaaaaaaaaaaa-1"
	// Each dispute is opened on 10 January, and last updated on 20 January.
	beforeDispute, duringDispute, afterDispute = "2027-01-10T00:00:00Z", "2027-01-15T00:00:00Z", "2027-01-21T00:00:00Z"
)

// disputeJSON gives an open dispute if there is no outcome.
func disputeJSON(lifeCycle, outcome string) string {
	status := "RESOLVED"
	if outcome == "" {
		status = "UNDER_REVIEW"
	}
	return fmt.Sprintf(`{"dispute_id":"D1","status":%q,"dispute_life_cycle_stage":%q,"dispute_outcome":{"outcome_code":%q},
		"dispute_amount":{"currency_code":"USD","value":"42.00"},"create_time":"2027-01-10T00:00:00Z","update_time":"2027-01-20T00:00:00Z",
		"disputed_transactions":[{"seller_transaction_id":"C1"}]}`, status, lifeCycle, outcome)
}

var (
	openDispute = disputeJSON("CHARGEBACK", "")
	lostDispute = disputeJSON("CHARGEBACK", "RESOLVED_BUYER_FAVOUR")
)

func refundJSON(created, more string) string {
	return fmt.Sprintf(`{"id":"R1","status":"COMPLETED",%s,"create_time":%q,"links":[{"rel":"up","href":"https://x.invalid/C1"}]%s}`, usd42, created, more)
}

// paidOrder is a PayPal that has one paid order. With a disputesStatus, it gives that error to every call about disputes.
type paidOrder struct {
	refund, dispute string
	disputesStatus  int
}

func (p paidOrder) open(t *testing.T) gateway.Gateway {
	return serve(t, func(r *http.Request) (int, string) {
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, ordersPath):
			return 200, orderJSON("COMPLETED", listed("captures", "C1", "COMPLETED")+`,"refunds":[`+p.refund+`]`)
		case !strings.HasPrefix(path, disputesPath):
			return verifying(r)
		case p.disputesStatus != 0:
			return p.disputesStatus, issue("REFUSED")
		case p.dispute == "":
			return 200, `{}`
		case path == disputesPath:
			return 200, `{"items":[{"dispute_id":"D1"}]}`
		default:
			return 200, p.dispute
		}
	})
}

func (p paidOrder) read(t *testing.T) operation.Transaction {
	found, err := p.open(t).Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}, WantReturns: true})
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

func (p paidOrder) hear(t *testing.T, kind, resourceType, resource string) gateway.Callback {
	body := eventJSON(kind, resourceType, resource)
	got, err := p.open(t).Verify(t.Context(), signedAs(checksum(body)), []byte(body))
	require.NoError(t, err)
	require.Len(t, got, 1)
	require.Equal(t, []string{reference, "O1"}, []string{got[0].Reference, got[0].Report.ID})
	return got[0]
}

func reportOf(t *testing.T, body string) (operation.DisputeReport, bool) {
	d, err := wire.Decode[dispute]([]byte(body))
	require.NoError(t, err)
	return d.report("C1")
}

func TestEachLaterStateOfADisputeHasAHigherStage(t *testing.T) {
	stage := 0
	for _, tc := range []struct {
		lifeCycle, outcome string
		want               operation.DisputeStatus
	}{
		{"INQUIRY", "", operation.DisputeOpen},
		{"INQUIRY", "RESOLVED_BUYER_FAVOUR", operation.DisputeWon},
		{"CHARGEBACK", "", operation.DisputeOpen},
		{"CHARGEBACK", "RESOLVED_BUYER_FAVOUR", operation.DisputeLost},
		{"CHARGEBACK", "RESOLVED_WITH_PAYOUT", operation.DisputeWon},
		{"PRE_ARBITRATION", "", operation.DisputeOpen},
		{"PRE_ARBITRATION", "RESOLVED_BUYER_FAVOUR", operation.DisputeLost},
		{"ARBITRATION", "", operation.DisputeOpen},
		{"ARBITRATION", "RESOLVED_SELLER_FAVOUR", operation.DisputeWon},
	} {
		got, usable := reportOf(t, disputeJSON(tc.lifeCycle, tc.outcome))
		require.True(t, usable, tc)
		assert.Equal(t, tc.want, got.Status, tc)
		assert.Equal(t, stage == 0, got.NothingTaken, tc)
		assert.Greater(t, got.Stage, stage, tc)
		stage = got.Stage
	}
}

func TestALostDisputeCostsWhatThePayerGot(t *testing.T) {
	got, _ := reportOf(t, strings.Replace(lostDispute, `"outcome_code"`, `"amount_refunded":{"currency_code":"USD","value":"10.50"},"outcome_code"`, 1))
	assert.EqualValues(t, 1050, got.Amount.Minor)
}

func TestADisputeThatIsNotUnderstoodOnlyMarksThePayment(t *testing.T) {
	for _, body := range []string{
		disputeJSON("CHARGEBACK", "A_NEW_OUTCOME"), disputeJSON("A_NEW_STAGE", ""), strings.Replace(openDispute, "42.00", "", 1),
		strings.Replace(openDispute, `"C1"}`, `"C1"},{"seller_transaction_id":"C2"}`, 1),
	} {
		got := paidOrder{dispute: body}.read(t)
		assert.True(t, got.Disputed, body)
		assert.Equal(t, &operation.Returns{}, got.Returns, body)
	}
}

func TestADisputesMoneyIsNotCountedAgainAsARefund(t *testing.T) {
	const reversal, own = `,"note_to_payer":"Payment reversed"`, `,"custom_id":"` + ownRefund + `"`
	for name, tc := range map[string]struct {
		paidOrder
		refunds int
		unsure  bool
	}{
		"a reversal for a lost dispute":   {paidOrder{refund: refundJSON(afterDispute, reversal), dispute: lostDispute}, 0, false},
		"a claim that is being accepted":  {paidOrder{refund: refundJSON(duringDispute, ""), dispute: openDispute}, 0, false},
		"a claim that was accepted":       {paidOrder{refund: refundJSON(duringDispute, ""), dispute: lostDispute}, 0, false},
		"a reversal with no dispute":      {paidOrder{refund: refundJSON(afterDispute, reversal)}, 0, true},
		"a refund before the dispute":     {paidOrder{refund: refundJSON(beforeDispute, ""), dispute: lostDispute}, 1, false},
		"a refund after the dispute":      {paidOrder{refund: refundJSON(afterDispute, ""), dispute: lostDispute}, 1, false},
		"Sekali's refund":                 {paidOrder{refund: refundJSON(duringDispute, own), dispute: openDispute}, 1, false},
		"a refund that ends an inquiry":   {paidOrder{refund: refundJSON(duringDispute, ""), dispute: disputeJSON("INQUIRY", "RESOLVED_BUYER_FAVOUR")}, 1, false},
		"an app that cannot see disputes": {paidOrder{refund: refundJSON(duringDispute, ""), disputesStatus: 403}, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.read(t)
			require.NotNil(t, got.Returns)
			assert.Len(t, got.Returns.Refunds, tc.refunds)
			assert.Equal(t, tc.unsure, got.GatewayUnsure)
			if !strings.Contains(tc.refund, own) {
				hint := tc.hear(t, "PAYMENT.CAPTURE.REFUNDED", "refund", tc.refund)
				assert.False(t, hint.Signed)
				assert.Equal(t, got.Returns.Refunds, hint.Report.Returns.Refunds, "a hint names only what a read shows")
			}
		})
	}
}

func TestAReversalThatADisputeExplainsIsReportedAsThatDispute(t *testing.T) {
	p := paidOrder{dispute: lostDispute}
	got := p.hear(t, "PAYMENT.CAPTURE.REVERSED", "refund", refundJSON(duringDispute, ""))
	assert.True(t, got.Signed)
	assert.Equal(t, operation.Transaction{ID: "O1", Disputed: true, Returns: p.read(t).Returns}, got.Report)
}

func TestARefundShowsOnlyAReferenceOfItsOwn(t *testing.T) {
	for fields, want := range map[string]string{
		``:                                 " false",
		`,"custom_id":"` + reference + `"`: " false",
		`,"custom_id":"` + ownRefund + `"`: ownRefund + " false",
		`,"invoice_id":"` + invoiceID(ownRefund) + `"`: " true",
	} {
		got := paidOrder{refund: refundJSON(beforeDispute, fields)}.read(t).Returns.Refunds[0]
		assert.Equal(t, want, fmt.Sprint(got.Reference, " ", got.HidesReference), fields)
	}
}

func TestAListThatFailsLeavesTheReadWorking(t *testing.T) {
	for _, p := range []paidOrder{{disputesStatus: 500}, {disputesStatus: 404}, {refund: `{"id":"R1","status":"NEW"}`}} {
		got := p.read(t)
		assert.Equal(t, operation.Succeeded, got.Status)
		assert.Nil(t, got.Returns, p)
	}
}

func TestADisputesEventIsEvidenceOnlyAsFarAsPayPalConfirmsIt(t *testing.T) {
	for name, tc := range map[string]struct {
		paidOrder
		event, want string
		signed      bool
	}{
		"the API is ahead":        {paidOrder{dispute: lostDispute}, openDispute, lostDispute, true},
		"the API has another sum": {paidOrder{dispute: openDispute}, strings.Replace(openDispute, "42", "1", 1), openDispute, true},
		"the API is behind":       {paidOrder{dispute: openDispute}, lostDispute, "", false},
		"the API lacks it":        {paidOrder{disputesStatus: 404}, openDispute, "", false},
		"the app may not ask":     {paidOrder{disputesStatus: 403}, lostDispute, "", true},
	} {
		got := tc.hear(t, "CUSTOMER.DISPUTE.UPDATED", "dispute", tc.event)
		want, _ := reportOf(t, cmp.Or(tc.want, tc.event))
		assert.Equal(t, tc.signed, got.Signed, name)
		assert.Equal(t, operation.Transaction{ID: "O1", Disputed: true, Returns: &operation.Returns{Disputes: []operation.DisputeReport{want}}}, got.Report, name)
	}
	body := eventJSON("CUSTOMER.DISPUTE.CREATED", "dispute", openDispute)
	_, err := paidOrder{disputesStatus: 500}.open(t).Verify(t.Context(), signedAs(checksum(body)), []byte(body))
	require.Error(t, err, "PayPal must send it again")
}

package adyen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/operation"
)

var (
	paymentReference = operation.NewID(operation.Charge, "shop", "1").Reference(1)
	refundReference  = operation.NewID(operation.Refund, "shop", "2").Reference(1)
)

func TestARefundEventWithoutARefundsReferenceIsAboutThePayment(t *testing.T) {
	c := openAt(t, "")
	refund := operation.Transaction{ID: "M1", Status: operation.Succeeded, Amount: price}
	for reference, want := range map[string]operation.RefundReport{
		paymentReference: {Transaction: refund, HidesReference: true},
		"ticket 42":      {Transaction: refund, Reference: "ticket 42"},
	} {
		callbacks, err := c.Verify(t.Context(), nil, c.webhook("TestMerchant", reference, "REFUND", "true"))
		require.NoError(t, err)
		require.Len(t, callbacks, 1)
		assert.Equal(t, reference, callbacks[0].Reference)
		assert.Equal(t, operation.Transaction{ID: "P1", Returns: &operation.Returns{Refunds: []operation.RefundReport{want}}}, callbacks[0].Report)
	}
}

func TestEachDisputeEventOutranksTheEventsBeforeIt(t *testing.T) {
	c := openAt(t, "")
	for history, want := range map[string]operation.DisputeStatus{
		"":                                       operation.DisputeOpen,
		"DISPUTE_DEFENSE_PERIOD_ENDED":           operation.DisputeLost,
		"CHARGEBACK_REVERSED":                    operation.DisputeWon,
		"ISSUER_RESPONSE_TIMEFRAME_EXPIRED":      operation.DisputeWon,
		"CHARGEBACK_REVERSED SECOND_CHARGEBACK":  operation.DisputeLost,
		"CHARGEBACK_REVERSED PREARBITRATION_WON": operation.DisputeWon,
		"CHARGEBACK_REVERSED PREARBITRATION_LOST SCHEME_ARBITRATION_WON": operation.DisputeWon,
		"CHARGEBACK_REVERSED SCHEME_ARBITRATION_LOST":                    operation.DisputeLost,
	} {
		var last operation.DisputeReport
		for i, event := range strings.Fields("NOTIFICATION_OF_CHARGEBACK CHARGEBACK " + history) {
			callbacks, err := c.Verify(t.Context(), nil, c.webhook("TestMerchant", paymentReference, event, "true"))
			require.NoError(t, err)
			require.Len(t, callbacks, 1, event)
			assert.True(t, callbacks[0].Report.Disputed, event)
			dispute := callbacks[0].Report.Returns.Disputes[0]
			assert.Greater(t, dispute.Stage, last.Stage, event)
			assert.Equal(t, "P1", dispute.ID, event)
			assert.Equal(t, price, dispute.Amount, event)
			assert.Equal(t, i == 0, dispute.NothingTaken, event)
			last = dispute
		}
		assert.Equal(t, want, last.Status, history)
	}
}

func TestADisputeWithoutAReadableAmountOnlyMarksThePayment(t *testing.T) {
	callback, ok := webhookItem{PSPReference: "D1", OriginalReference: "P1", Event: "CHARGEBACK", Success: "true"}.callback()
	require.True(t, ok)
	assert.Equal(t, operation.Transaction{ID: "P1", Disputed: true}, callback.Report)
}

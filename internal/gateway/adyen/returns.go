package adyen

import (
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// refundReport completes the report of a refund event. Unless the event has the reference of one of Sekali's refunds, the result
// is a report about the payment, with the refund in its Returns.
func (i webhookItem) refundReport(refund operation.Transaction) operation.Transaction {
	refund.ID, refund.Amount = string(i.PSPReference), i.Amount.Value.money()
	reference := gateway.Clean(string(i.Reference))
	if gateway.IsOwnRefund(reference) {
		return refund
	}
	report := operation.RefundReport{Transaction: refund, Reference: reference}
	if reference == "" || gateway.IsOwnReference(reference) {
		// Adyen may put the payment's reference on any refund's event, so this refund could be Sekali's own.
		report.Reference, report.HidesReference = "", true
	}
	return operation.Transaction{ID: string(i.OriginalReference), Returns: &operation.Returns{Refunds: []operation.RefundReport{report}}}
}

// disputeEvents gives what each event says about a dispute. The stages follow the order in which the events happen, so the result
// does not depend on the order of delivery. REQUEST_FOR_INFORMATION is left out: it takes no money, and no event would end it.
var disputeEvents = map[string]operation.DisputeReport{
	"NOTIFICATION_OF_CHARGEBACK":   {Stage: 1, Status: operation.DisputeOpen, NothingTaken: true},
	"CHARGEBACK":                   {Stage: 2, Status: operation.DisputeOpen},
	"DISPUTE_DEFENSE_PERIOD_ENDED": {Stage: 3, Status: operation.DisputeLost},
	// The merchant has the money again, although the payer's bank can still go on to a later stage.
	"CHARGEBACK_REVERSED":               {Stage: 4, Status: operation.DisputeWon},
	"ISSUER_RESPONSE_TIMEFRAME_EXPIRED": {Stage: 4, Status: operation.DisputeWon},
	"PREARBITRATION_WON":                {Stage: 5, Status: operation.DisputeWon},
	"PREARBITRATION_LOST":               {Stage: 6, Status: operation.DisputeLost},
	"SECOND_CHARGEBACK":                 {Stage: 6, Status: operation.DisputeLost},
	"SCHEME_ARBITRATION_WON":            {Stage: 7, Status: operation.DisputeWon},
	"SCHEME_ARBITRATION_LOST":           {Stage: 7, Status: operation.DisputeLost},
}

// disputeReport returns the report about a payment that a dispute event makes.
//
// The dispute's ID is the payment's pspReference. A dispute has a pspReference of its own, but CHARGEBACK_REVERSED and some later
// events carry it only if the merchant has turned on a webhook setting.
func (i webhookItem) disputeReport(paymentID string, dispute operation.DisputeReport) operation.Transaction {
	payment := operation.Transaction{ID: paymentID, Disputed: true}
	dispute.ID, dispute.Amount, dispute.DueBy = paymentID, i.Amount.Value.money(), i.Additional.Value.DueBy.Time(time.UTC, time.RFC3339)
	if dispute.Amount.Minor > 0 {
		payment.Returns = &operation.Returns{Disputes: []operation.DisputeReport{dispute}}
	}
	return payment
}

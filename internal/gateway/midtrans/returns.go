package midtrans

import (
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// returns lists the refunds and the chargeback of a paid transaction. It returns nil unless the report shows all of them clearly.
func (r report) returns(payment operation.Transaction) *operation.Returns {
	if payment.Status != operation.Succeeded || r.hidesRefunds() {
		return nil
	}
	returns := &operation.Returns{}
	for _, entry := range r.Refunds {
		t, err := entry.transaction()
		if err != nil {
			return nil
		}
		returns.Refunds = append(returns.Refunds, operation.RefundReport{Transaction: t, Reference: gateway.Clean(string(entry.Key))})
	}
	if payment.Disputed {
		return r.withChargeback(payment, returns.Refunds)
	}
	return returns
}

// hidesRefunds reports whether the status says that the payment has refunds, although the report lists none.
func (r report) hidesRefunds() bool {
	return len(r.Refunds) == 0 && strings.HasSuffix(r.TransactionStatus.Lower(), "refund")
}

// withChargeback separates a payment's chargeback from its refunds. It returns nil if the chargeback's amount is not clear.
//
// Refunds and chargebacks share one ID field, but Midtrans does not document whether a chargeback is in the list of refunds.
// The chargeback counts as lost, because Midtrans takes the money only after the merchant has had a chance to send evidence.
func (r report) withChargeback(payment operation.Transaction, entries []operation.RefundReport) *operation.Returns {
	var listed int64
	for _, entry := range entries {
		listed += entry.Amount.Minor
	}
	if total, err := money.Parse(string(r.Amount), idr); err == nil && total.Minor != listed {
		return nil // The list lacks some of the money that has gone back.
	}
	chargeback := operation.DisputeReport{ID: payment.ID, Status: operation.DisputeLost, Stage: 1}
	// No refund can follow a chargeback, so a listed chargeback is the last entry. Nobody has given it a refund_key.
	// An earlier entry without a key could be either a refund or another chargeback.
	firstWithoutKey := slices.IndexFunc(r.Refunds, func(entry refund) bool { return entry.Key == "" })
	switch last := len(entries) - 1; {
	case r.TransactionStatus.Lower() == "chargeback" && listed < payment.Amount.Minor:
		// A whole chargeback leaves nothing, so it is the part that the list does not explain.
		chargeback.Amount = money.Money{Minor: payment.Amount.Minor - listed, Currency: payment.Amount.Currency}
	case last >= 0 && firstWithoutKey == last:
		chargeback.Amount, chargeback.At = entries[last].Amount, timeOf(r.Refunds[last].CreatedAt)
		entries = entries[:last]
	default:
		return nil
	}
	return &operation.Returns{Refunds: entries, Disputes: []operation.DisputeReport{chargeback}}
}

// outsideReturns is the part of returns that belongs in a callback about the payment. It is nil if that part is empty.
// Each of Sekali's own refunds gets a callback of its own.
func (r report) outsideReturns(payment operation.Transaction) *operation.Returns {
	returns := r.returns(payment)
	if returns == nil {
		return nil
	}
	outside := slices.DeleteFunc(returns.Refunds, func(refund operation.RefundReport) bool { return gateway.IsOwnRefund(refund.Reference) })
	if len(outside) == 0 && len(returns.Disputes) == 0 {
		return nil
	}
	returns.Refunds = outside[max(0, len(outside)-maxRefundCallbacks):]
	return returns
}

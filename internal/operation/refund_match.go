package operation

import (
	"slices"
	"time"
)

// This file decides whose refund a gateway's report is about: one that Sekali has sent, or an outside refund, which someone has
// made at the gateway itself.

// UnmatchedRefund is a report that no refund has taken yet. It stays on the payment only while Sekali cannot tell whose it is.
type UnmatchedRefund struct {
	RefundReport
	// Of is the payment's transaction that was refunded.
	Of TransactionRef `json:"of,omitzero"`
	// HeardAt is when the report first arrived.
	HeardAt time.Time `json:"heard_at,omitzero"`
}

func (o *Operation) keepUnmatchedRefund(of TransactionRef, report RefundReport, now time.Time) {
	for i := range o.UnmatchedRefunds {
		if kept := &o.UnmatchedRefunds[i]; kept.ID == report.ID && kept.HidesReference && !report.HidesReference {
			kept.Reference, kept.HidesReference, o.Journal.Changed = report.Reference, false, true
		}
	}
	if !slices.ContainsFunc(o.UnmatchedRefunds, func(kept UnmatchedRefund) bool {
		return kept.ID == report.ID && kept.Status == report.Status && kept.GatewayUnsure == report.GatewayUnsure
	}) {
		o.UnmatchedRefunds = append(o.UnmatchedRefunds, UnmatchedRefund{RefundReport: report, Of: of, HeardAt: now})
		o.Journal.Changed = true
	}
}

// MatchRefunds gives each unmatched report to its refund, and creates the refund if it is an outside one. related must list all
// the operations on this payment. MatchRefunds returns that list with the new refunds added. Commit them together with the payment.
// restoredAt is the time of the database's last restore.
func (o *Operation) MatchRefunds(related []*Operation, restoredAt, now time.Time) []*Operation {
	o.UnmatchedRefunds = slices.DeleteFunc(slices.Clone(o.UnmatchedRefunds), func(report UnmatchedRefund) bool {
		refund, wait := o.ownerOf(report, related, now)
		switch {
		case wait:
			return false
		case refund != nil:
		case o.mayBeLostRefund(report, restoredAt) && o.askAbout(report, UnknownReference, now):
			return false // Repeating the lost request recovers the refund. If an operator resolves the review instead, it is an outside refund.
		case report.Status == Failed && report.HidesReference:
			// Adyen has refused a refund, so no money has moved. It is probably Sekali's own, which an operator has ended meanwhile.
		case report.Amount.Minor > 0 && report.Amount.Currency == o.Amount.Currency:
			refund = o.newOutsideRefund(report, now)
			related = append(related, refund)
		case report.Status.HoldsOrder():
			o.openReview(Review{Reason: AmountMismatch, FactID: digest("refund", report.ID)}, now)
		}
		if refund != nil {
			refund.recordRefundReport(report, now)
		}
		o.Journal.Changed = true
		return true
	})
	return related
}

// ownerOf returns the refund that a report is about, or nil for a new outside refund. wait means that Sekali cannot tell yet.
func (o *Operation) ownerOf(report UnmatchedRefund, related []*Operation, now time.Time) (owner *Operation, wait bool) {
	named, _ := FromReference(report.Reference)
	for _, refund := range related {
		if refund.GatewayKind() == Refund && (refund.ID == named || refund.Attempts.HasTransaction(report.ID)) {
			return refund, false
		}
	}
	if named.Kind() == Refund && report.Status.HoldsOrder() {
		// A restore has lost this refund. Repeating its request recovers it. If an operator resolves the review instead, it becomes
		// an outside refund.
		return nil, o.askAbout(report, UnknownReference, now)
	}
	if slices.ContainsFunc(related, func(refund *Operation) bool { return refund.Status.Open() && refund.resembles(report) }) {
		// A send brings the refund's ID. If none does, the refund goes to review, and a person decides. Even a refund that looks unsent
		// counts here, because a restore may have lost its permit.
		return nil, true
	}
	decided := slices.DeleteFunc(slices.Clone(related), func(refund *Operation) bool { return !refund.mayBeReportedAs(report) })
	return ownerAmongDecided(report, decided, related, now)
}

// ownerAmongDecided continues ownerOf when a person has ended every refund that the report may be about.
func ownerAmongDecided(report UnmatchedRefund, decided, related []*Operation, now time.Time) (owner *Operation, wait bool) {
	succeeded := slices.DeleteFunc(slices.Clone(decided), func(refund *Operation) bool { return refund.Status != Succeeded })
	if len(succeeded) > 0 {
		// A guess between refunds that have succeeded is safe only once each of them has a report.
		if succeeded[0].countPossibleReports(related) < len(succeeded) {
			return nil, true
		}
		return succeeded[0], false
	}
	for _, refund := range decided {
		// If the report came after the decision, only a person can tell whether the refund has succeeded after all.
		if report.Status != Failed && report.HeardAt.After(refund.StatusChangedAt) {
			wait = refund.askAbout(report, CallbackUnconfirmed, now) || wait
		}
	}
	return nil, wait
}

// countPossibleReports counts the gateway's refunds that may be this refund, and that no related refund has yet.
func (o *Operation) countPossibleReports(related []*Operation) int {
	var ids []string
	for _, report := range o.Payment.UnmatchedRefunds {
		if o.mayBeReportedAs(report) && !slices.ContainsFunc(related, func(other *Operation) bool { return other.Attempts.HasTransaction(report.ID) }) {
			ids = appendUnique(ids, report.ID)
		}
	}
	return len(ids)
}

// askAbout opens a review about a report, once, and reports whether that review is still open.
func (o *Operation) askAbout(report UnmatchedRefund, reason Reason, now time.Time) bool {
	review := Review{Reason: reason, FactID: digest("refund", report.ID)}
	o.openReview(review, now)
	return slices.ContainsFunc(o.Reviews, func(r Review) bool { return r.FactID == review.FactID && r.Open() })
}

// mayHaveUnmatchedReport reports whether one of the payment's unmatched reports may be about this refund.
func (o *Operation) mayHaveUnmatchedReport() bool {
	return o.Payment != nil && slices.ContainsFunc(o.Payment.UnmatchedRefunds, o.mayBeReportedAs)
}

// resembles reports whether a report that has no reference has the amount of this refund, whose ID at the gateway is unknown.
func (o *Operation) resembles(report UnmatchedRefund) bool {
	hasID := len(o.Attempts) > 0 && len(o.Current().Transactions) > 0
	return report.HidesReference && o.GatewayKind() == Refund && report.Amount == o.Amount && !hasID
}

// mayBeReportedAs reports whether the report resembles this refund, and this refund may have reached the gateway.
func (o *Operation) mayBeReportedAs(report UnmatchedRefund) bool {
	return o.resembles(report) && (o.Journal.KeyWasLost || len(o.Attempts) > 0 && anyInDoubt(o.Current().Sends))
}

// mayOwn reports whether a report names this refund, or else may be about it.
func (o *Operation) mayOwn(report UnmatchedRefund) bool {
	named, _ := FromReference(report.Reference)
	return named == o.ID || o.mayBeReportedAs(report)
}

// newOutsideRefund returns a refund that has no key and no send. Its ID comes from the gateway's ID, so it is created only once.
func (o *Operation) newOutsideRefund(report UnmatchedRefund, now time.Time) *Operation {
	refund := &Operation{
		ID: ID(prefixes[Refund] + "_" + digest(string(o.ID), "outside", report.ID)), Tenant: o.Tenant, Kind: Refund, Live: o.Live,
		OrderID: o.OrderID, PaymentID: o.ID, Payment: o, Amount: report.Amount,
		Outside: true, OfExtraTransaction: o.isExtraTransaction(report.Of), Journal: Journal{Created: true},
	}
	attempt := o.Attempts[report.Of.Attempt-1]
	tracked := attempt.find(report.Of.ID)
	if tracked == nil {
		tracked = &TrackedTransaction{ID: report.Of.ID} // Adyen's callback about the refund has overtaken the one about the payment.
	}
	refund.Target = o.targetOf(report.Of.Attempt, tracked)
	refund.AcceptRefund(now, Route{Account: attempt.Account, Provider: attempt.Provider})
	refund.CreatedAt = earlier(orElse(report.PaidAt, now), now).Truncate(time.Microsecond)
	return refund
}

// recordRefundReport records the report as this refund's evidence. Any change counts as news about the payment too.
func (o *Operation) recordRefundReport(report UnmatchedRefund, now time.Time) {
	reference := o.ID.Reference(len(o.Attempts))
	if named, _ := FromReference(report.Reference); named == o.ID {
		reference = report.Reference
	}
	if o.RecordSignedCallback(reference, report.Transaction, now) {
		o.Payment.bumpRevision()
	}
}

// unmatchedAmount sums the payment's unmatched refunds, except those that may be this refund itself.
func (o *Operation) unmatchedAmount() (minor int64) {
	var counted []string
	for _, report := range o.Payment.UnmatchedRefunds {
		if report.Status.HoldsOrder() && !o.mayOwn(report) && !slices.Contains(counted, report.ID) {
			minor, counted = minor+report.Amount.Minor, append(counted, report.ID)
		}
	}
	return minor
}

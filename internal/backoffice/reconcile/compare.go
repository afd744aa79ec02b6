package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/operation"
)

// compare sets the findings against the record as it stood before them. The
// detail is empty when they agree. It does not rely on the rules of evidence,
// which rightly ignore a report that goes backwards, and so would hide it.
func compare(op *operation.Operation, questions []operation.Question, findings []operation.Finding) (v verdict, detail string) {
	var details []string
	v.absent = true
	for i, question := range questions {
		attempt, finding := op.Attempts[question.Attempt-1], findings[i]
		gap := &Gap{Account: attempt.Account, Gateway: attempt.Provider, Count: 1, IDs: []operation.ID{op.ID}}
		switch {
		case finding.ReadError != "":
			gap.Cause, gap.Detail, v.gap = ReadFailed, finding.ReadError, gap
		case len(finding.Found) > 0:
			v.absent = false
			details = append(details, disagreements(attempt.Transactions, finding.Found)...)
		case len(attempt.Transactions) > 0 || question.Attempt == len(op.Attempts) && op.Main.Attempt == 0 && !op.Status.Unpaid():
			gap.Cause, gap.Detail, v.gap = NoStatus, "the gateway has no status call, or does not find "+question.Reference, gap
		}
	}
	return v, strings.Join(details, "; ")
}

func disagreements(ours []operation.TrackedTransaction, theirs []operation.Transaction) []string {
	var details []string
	for _, report := range theirs {
		i := slices.IndexFunc(ours, func(k operation.TrackedTransaction) bool { return k.ID == report.ID })
		switch {
		case i < 0:
			details = append(details, fmt.Sprintf("transaction %s, which we did not know, is %s", report.ID, report.Status))
		case !sameOutcome(ours[i].Status, report):
			details = append(details, fmt.Sprintf("transaction %s is %s, not %s", report.ID, report.Status, ours[i].Status))
		case report.Status == operation.Succeeded && report.Amount != ours[i].Amount:
			details = append(details, fmt.Sprintf("transaction %s is for %s, not %s", report.ID, report.Amount, ours[i].Amount))
		case report.Disputed && !ours[i].Disputed:
			details = append(details, fmt.Sprintf("transaction %s is disputed", report.ID))
		}
	}
	for _, known := range ours {
		if known.Status.HoldsOrder() && !slices.ContainsFunc(theirs, func(t operation.Transaction) bool { return t.ID == known.ID }) {
			details = append(details, fmt.Sprintf("transaction %s, which we have as %s, is missing", known.ID, known.Status))
		}
	}
	return details
}

// sameOutcome overlooks that gateways have other words than ours for money that did not stay.
func sameOutcome(ours operation.Status, report operation.Transaction) bool {
	return ours == report.Status || report.Status.Unpaid() && (ours.Unpaid() || ours == operation.Reversed)
}

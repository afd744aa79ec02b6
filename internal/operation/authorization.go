package operation

// name gives an unnamed transaction the first ID that the gateway reports. One
// that we have given up stays as it is, which makes the gateway's an orphan.
func (o *Operation) name(number int, report Transaction) {
	attempt := &o.Attempts[number-1]
	if !attempt.unnamed() || attempt.find(report.ID) != nil || !o.Status.Open() || o.canceling() {
		return
	}
	first := &attempt.Transactions[0]
	if o.Main == (TransactionRef{number, first.ID}) {
		o.Main.ID = report.ID
	}
	first.ID, first.TemporaryID = report.ID, false
	o.revise()
}

func (a *Attempt) unnamed() bool { return len(a.Transactions) > 0 && a.Transactions[0].TemporaryID }

// named counts the transactions that the gateway has named.
func (a *Attempt) named() int {
	if a.unnamed() {
		return len(a.Transactions) - 1
	}
	return len(a.Transactions)
}

// uncaptured reads a hold that only we asked for as a pending charge, which is
// then captured by a move or, if it is an orphan, closed.
func (o *Operation) uncaptured(attempt *Attempt, report Transaction) Transaction {
	wanted := o.Details.ManualCapture && o.Status.Open() && !attempt.unnamed()
	if call := attempt.Rules.CaptureCall; call != "" && report.Status == Authorized && !wanted {
		report.Status, report.NeedsCall = Pending, call
	}
	return report
}

package engine

import (
	"bytes"
	"encoding/csv"
	"fmt"
)

// Line is a movement that changed a merchant's balance, with its cost. Every settlement report is made from lines.
type Line struct {
	Movement
	// Number counts the account's lines from 1.
	Number int
	// Fee and Tax are positive, in the unit of Amount.
	Fee, Tax int64
	// Terms and Transaction show the payment or payout as it is now. They are zero for a withdrawal.
	Terms       Terms
	Transaction Transaction
}

// Net is the line's signed effect on the balance, after its fee and tax.
func (l Line) Net() int64 { return l.BalanceChange() - l.Fee - l.Tax }

// Refund returns the refund that the line is about, as it is now, or the zero Refund.
func (l Line) Refund() Refund {
	refund, _ := l.Transaction.FindRefund(l.RefundID)
	return refund
}

// Statement lists the merchant's lines, oldest first.
func (b *Book) Statement() []Line {
	var lines []Line
	for _, m := range b.engine.ledger.find(Filter{Merchant: b.merchant.ID}) {
		switch {
		case m.Kind == MovementFee:
			lines[len(lines)-1].Fee = m.Amount
		case m.Kind == MovementTax:
			lines[len(lines)-1].Tax = m.Amount
		case m.BalanceChange() != 0:
			line := Line{Movement: m, Number: len(lines) + 1}
			if r := b.ByID(m.TransactionID); r != nil {
				line.Terms, line.Transaction = r.Terms, r.Current()
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// FileReporter is a Provider whose settlement report is a file.
type FileReporter interface {
	// ReportFile gives the file's rows, beginning with the header.
	ReportFile(b *Book) [][]string
}

// Report returns the settlement report of a merchant's whole history, as CSV. Only Midtrans and Adyen have such a file.
func (e *Engine) Report(merchant string) ([]byte, error) {
	return e.onAccount(merchant, func(b *Book, p Provider) ([]byte, error) {
		reporter, hasFile := p.(FileReporter)
		if !hasFile {
			return nil, fmt.Errorf("%w: %s gives its settlement report through its API, not as a file", ErrInvalid, p.Name())
		}
		var file bytes.Buffer
		err := csv.NewWriter(&file).WriteAll(reporter.ReportFile(b))
		return file.Bytes(), err
	})
}

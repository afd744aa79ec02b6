package settlement

import (
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// maxListed limits Report.Differences and the log, so that neither grows with the report.
const maxListed = 1000

// Report is what an import or a sync has found.
type Report struct {
	// Rows counts all data rows. Each is in one of the next six counts, or else it is a difference.
	Rows int `json:"rows"`
	// Matched counts the rows that agree with the books.
	Matched int `json:"matched"`
	// AccountRows counts the withdrawals, and the fees, tax and adjustments of the account itself.
	AccountRows int `json:"account_rows"`
	// OtherSystems counts the rows that are not Sekali's. OtherAccounts counts the rows of another gateway account.
	OtherSystems  int `json:"other_systems"`
	OtherAccounts int `json:"other_accounts"`
	// NoMovement counts the rows that moved no money. Repeated counts the rows that repeat a movement with the same gateway ID.
	NoMovement int `json:"no_movement"`
	Repeated   int `json:"repeated"`

	// Updated counts the payments and payouts about which the run has recorded news.
	Updated int `json:"updated"`
	// Booked counts the new entries for fees, tax, withdrawals and adjustments.
	Booked int `json:"booked"`
	// Cleared counts the earlier differences that this report has cleared.
	Cleared     int          `json:"cleared"`
	Different   int          `json:"different"`
	Differences []Difference `json:"differences"`
	// NotQueued counts the differences that did not go to review, because the report has too many unknown references.
	NotQueued int `json:"not_queued"`
	// Partial means that a report lacks too many booked movements to be complete, so that none was sent to review.
	Partial bool `json:"partial"`
}

// Difference is one difference between a report and the books.
type Difference struct {
	Kind ledger.DifferenceKind `json:"kind"`
	// Reference is Sekali's reference as the gateway has it.
	Reference  string         `json:"reference"`
	ID         operation.ID   `json:"id,omitempty"`
	Account    string         `json:"gateway_account"`
	Amount     string         `json:"amount"`
	Currency   money.Currency `json:"currency"`
	OccurredAt time.Time      `json:"occurred_at"`
	// Row is the row's number in its file.
	Row    int    `json:"row,omitempty"`
	Detail string `json:"detail"`
}

func (r *Report) add(difference Difference) {
	if r.Different++; len(r.Differences) < maxListed {
		r.Differences = append(r.Differences, difference)
	}
}

// SyncReport is the sum of the reports of several accounts.
type SyncReport struct {
	Report
	Synced []SyncAccount `json:"synced"`
	// Skipped lists the accounts whose gateway gives its report only as a file.
	Skipped []SyncAccount `json:"skipped"`
	Failed  []SyncAccount `json:"failed"`
}

// SyncAccount names one account of a sync.
type SyncAccount struct {
	Account string `json:"gateway_account"`
	Gateway string `json:"gateway"`
	Error   string `json:"error,omitempty"`
}

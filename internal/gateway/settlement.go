package gateway

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/ledger"
)

// SettlementReader is implemented by the Gateway of each provider that has an API for its settlement report.
type SettlementReader interface {
	// ReadSettlement makes one request, for one page of the account's movements in a period. The first page has an empty cursor.
	// The error matches ErrRateLimited if the gateway asks the caller to slow down.
	ReadSettlement(ctx context.Context, from, until time.Time, cursor string) (SettlementPage, error)
}

// SettlementPage is one page of a settlement report. It includes the rows of the merchant's other systems.
type SettlementPage struct {
	Rows []ledger.Row
	// Next is the cursor of the next page. It is empty on the last page.
	Next string
	// CompleteUntil is set if the gateway's report lags. Movements after that time may be missing from the report.
	CompleteUntil time.Time
}

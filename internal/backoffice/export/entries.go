package export

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/sekali/sekali/internal/store"
)

// Entries is a Request for ledger entries.
type Entries struct {
	// Tenant is empty for every tenant. The tenants then follow one another in the file.
	Tenant string
	store.EntryFilter
	// Zone is the time zone that times are written in.
	Zone *time.Location
}

var entryHeader = []string{
	"id", "type", "amount", "currency", "occurred_at", "recorded_at", "tenant", "livemode", "gateway", "gateway_account", "gateway_id",
	"object_id", "payment_id", "order_id", "metadata",
}

// Write implements Request.
func (r Entries) Write(ctx context.Context, s *store.Store, out io.Writer) (rows int, err error) {
	tenants := []store.Tenant{{ID: r.Tenant}}
	if r.Tenant == "" {
		if tenants, err = s.Tenants(ctx); err != nil {
			return 0, err
		}
	}
	return writeTable(out, entryHeader, func(add func([]string) error) error {
		for _, tenant := range tenants {
			if err := s.EachEntry(ctx, tenant.ID, r.EntryFilter, func(e store.DescribedEntry) error { return add(entryRow(e, r.Zone)) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// entryRow does not escape the amount, so that a spreadsheet reads a negative amount as a number.
func entryRow(e store.DescribedEntry, zone *time.Location) []string {
	return []string{
		e.ID, string(e.Type), e.Amount.Decimal(), string(e.Amount.Currency), formatTime(e.OccurredAt, zone), formatTime(e.RecordedAt, zone),
		e.Tenant, strconv.FormatBool(e.Live), e.Provider, e.Account, escapeText(e.GatewayID),
		e.ObjectID, e.PaymentID, escapeText(e.OrderID), formatMetadata(e.Metadata),
	}
}

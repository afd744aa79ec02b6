package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// StoredEntry is a ledger entry, with the time when Sekali booked it.
type StoredEntry struct {
	ledger.Entry
	RecordedAt time.Time
}

// EntryFilter narrows a tenant's ledger entries. A zero field matches everything.
type EntryFilter struct {
	Account   string
	PaymentID string
	PayoutID  string
	Type      ledger.Type
	// From includes the instant, and Until does not.
	From, Until time.Time
}

const entryColumns = `e.id, e.tenant_id, e.account_id, e.type, e.amount, e.currency, e.object_id, coalesce(e.payment_id, ''), e.gateway_id,
	e.occurred_at, e.recorded_at`

func (e *StoredEntry) columns() []any {
	return []any{
		&e.ID, &e.Tenant, &e.Account, &e.Type, &e.Amount.Minor, &e.Amount.Currency, &e.ObjectID, &e.PaymentID, &e.GatewayID,
		&e.OccurredAt, &e.RecordedAt,
	}
}

func scanStoredEntry(row pgx.CollectableRow) (entry StoredEntry, err error) {
	err = row.Scan(entry.columns()...)
	return entry, err
}

// entryPage is the query for one page of entries, given a comparison with the cursor and a direction. The indexes keep each account's
// entries in order, so the query takes a page from each account and merges the pages. A quiet account is then as fast as a busy one.
const entryPage = `(
	SELECT page.*, a.provider FROM gateway_accounts a, LATERAL (
		SELECT * FROM ledger_entries
		WHERE tenant_id = $1 AND account_id = a.id AND ($3 = '' OR payment_id = $3) AND ($4 = '' OR type = $4)
			AND ($5::timestamptz IS NULL OR occurred_at >= $5) AND ($6::timestamptz IS NULL OR occurred_at < $6)
			AND ($10 = '' OR object_id = $10 AND payment_id IS NULL) AND ($8 = '' OR (occurred_at, id) %[1]s ($7, $8))
		ORDER BY occurred_at %[2]s, id %[2]s LIMIT $9) page
	WHERE a.tenant_id = $1 AND $2 IN ('', a.id) ORDER BY page.occurred_at %[2]s, page.id %[2]s LIMIT $9) e `

var newestEntries, oldestEntries = fmt.Sprintf(entryPage, "<", "DESC"), fmt.Sprintf(entryPage, ">", "ASC")

func (f EntryFilter) pageArguments(tenant string, after ledger.Entry, limit int) []any {
	return []any{replan, tenant, f.Account, f.PaymentID, f.Type, nullIfZero(f.From), nullIfZero(f.Until), after.OccurredAt, after.ID, limit, f.PayoutID}
}

// LedgerEntries lists a tenant's entries, newest first, starting after the entry that cursor names.
func (s *Store) LedgerEntries(ctx context.Context, tenant string, f EntryFilter, cursor string, limit int) (_ []StoredEntry, err error) {
	after := ledger.Entry{ID: cursor}
	if cursor != "" {
		after.OccurredAt, err = s.queryOne(ctx, pgx.RowTo[time.Time],
			"SELECT occurred_at FROM ledger_entries WHERE id = $1 AND tenant_id || '' = $2", cursor, tenant)
		if err != nil {
			return nil, err
		}
	}
	return s.queryAll(ctx, scanStoredEntry, "SELECT "+entryColumns+" FROM "+newestEntries+"ORDER BY e.occurred_at DESC, e.id DESC",
		f.pageArguments(tenant, after, limit)...)
}

// DescribedEntry is an entry with its gateway, and with the merchant's own words about its payment or payout.
type DescribedEntry struct {
	StoredEntry
	Live     bool
	Provider string
	// OrderID is the reference in the case of a payout.
	OrderID  string
	Metadata map[string]string
}

// EachEntry visits a tenant's entries, oldest first. It reads one page ahead, and holds no connection while it waits for visit. Entries
// never change, so it visits each entry that was stored before the call exactly once.
func (s *Store) EachEntry(ctx context.Context, tenant string, f EntryFilter, visit func(DescribedEntry) error) error {
	const pageSize = 1000
	page, err := s.describeEntries(ctx, tenant, f, ledger.Entry{}, pageSize)
	for err == nil && len(page) > 0 {
		var next []DescribedEntry
		var reading errgroup.Group
		if len(page) == pageSize {
			reading.Go(func() (err error) {
				next, err = s.describeEntries(ctx, tenant, f, page[pageSize-1].Entry, pageSize)
				return err
			})
		}
		for i := 0; err == nil && i < len(page); i++ {
			err = visit(page[i])
		}
		err = cmp.Or(err, reading.Wait())
		page = next
	}
	return err
}

func (s *Store) describeEntries(ctx context.Context, tenant string, f EntryFilter, after ledger.Entry, limit int) ([]DescribedEntry, error) {
	// The LIMIT keeps the planner to one lookup for each entry. A hash join would read every operation for each page.
	return s.queryAll(ctx, func(row pgx.CollectableRow) (entry DescribedEntry, err error) {
		err = row.Scan(append(entry.columns(), &entry.Live, &entry.Provider, &entry.OrderID, &entry.Metadata)...)
		return entry, err
	}, "SELECT "+entryColumns+`,
			(SELECT live FROM tenants WHERE id = $1), e.provider, coalesce(o.order_id, ''), o.details->'metadata'
		FROM `+oldestEntries+`
		LEFT JOIN LATERAL (SELECT order_id, details FROM operations WHERE id = coalesce(e.payment_id, e.object_id) LIMIT 1) o ON true
		ORDER BY e.occurred_at, e.id`, f.pageArguments(tenant, after, limit)...)
}

// EntrySum is the sum of the entries that have one type, currency and kind of object.
type EntrySum struct {
	Type ledger.Type
	// ObjectKind is empty for entries about a dispute, or about the account itself.
	ObjectKind operation.Kind
	Amount     money.Money
}

// SumEntries sums a tenant's entries from `from` and before until. An empty account means every account. A busy tenant's month would
// exceed the time limit of a query, so each query takes about partSize entries at most, and the result has the sums of each part.
func (s *Store) SumEntries(ctx context.Context, tenant, account string, from, until time.Time, partSize int) (sums []EntrySum, err error) {
	const inPeriod = " FROM ledger_entries WHERE tenant_id = $1 AND occurred_at >= $3 AND occurred_at < $4 "
	const accounts = "SELECT id FROM gateway_accounts WHERE tenant_id = $1 AND $2 IN ('', id)"
	const shareOfPart = "$5 / (SELECT greatest(count(*), 1) FROM (" + accounts + ") counted)"
	scan := func(row pgx.CollectableRow) (sum EntrySum, err error) {
		var prefix operation.ID
		err = row.Scan(&sum.Type, &prefix, &sum.Amount.Currency, &sum.Amount.Minor)
		sum.ObjectKind = prefix.Kind()
		return sum, err
	}
	// PostgreSQL keeps only microseconds, so no part could end at a finer time.
	for until = until.Truncate(time.Microsecond); from.Before(until); {
		// A part includes the whole instant of its last entry, so it is never empty.
		end, err := s.queryOne(ctx, pgx.RowTo[time.Time], `
			SELECT coalesce(min(occurred_at) + interval '1 microsecond', $4) FROM (`+accounts+`) a,
				LATERAL (SELECT occurred_at`+inPeriod+"AND account_id = a.id ORDER BY occurred_at OFFSET "+shareOfPart+" LIMIT 1) last",
			replan, tenant, account, from, until, partSize)
		if err != nil {
			return nil, err
		}
		// Without OFFSET 0, the planner expects a group for each object, and sorts all the entries on disk.
		part, err := s.queryAll(ctx, scan, `
			SELECT type, prefix, currency, sum(amount)::bigint FROM (
				SELECT type, left(object_id, 4) AS prefix, currency, amount`+inPeriod+"AND account_id = ANY (ARRAY("+accounts+`)) OFFSET 0) e
			GROUP BY 1, 2, 3`, replan, tenant, account, from, end)
		if err != nil {
			return nil, err
		}
		sums, from = append(sums, part...), end
	}
	return sums, nil
}

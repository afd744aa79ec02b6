package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// The queries in this file each serve a batch of a settlement report's rows. An owner is a payment or a payout. A payment also owns
// the money of its refunds and disputes.

// Ownership says which owner an ID leads to.
type Ownership struct {
	// Asked is the operation's ID or the gateway's ID that was looked up.
	Asked string
	Owner operation.ID
	// Account is the account of the operation's latest attempt.
	Account string
}

// PostgreSQL cannot look inside JSON that holds an escaped NUL.
const ownershipColumns = `coalesce(payment_id, id),
	coalesce(replace(progress::text, '\u0000', '\u0020')::json #>> '{attempts,-1,account}', '') AS account`

// OwnersByID looks up operations of any tenant. It skips an unknown ID.
func (s *Store) OwnersByID(ctx context.Context, ids []string) ([]Ownership, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Ownership],
		"SELECT id, "+ownershipColumns+" FROM operations WHERE id = ANY (ARRAY(SELECT unnest($1::text[])))", ids)
}

// OwnersByGatewayID looks up a tenant's operations by the ID or handle of a transaction. It prefers an operation at the account.
func (s *Store) OwnersByGatewayID(ctx context.Context, tenant, account string, gatewayIDs []string) ([]Ownership, error) {
	// The tenant is compared outside the index, so that the planner never scans all of the tenant's payments.
	return s.queryAll(ctx, pgx.RowToStructByPos[Ownership], `
		SELECT asked, found.* FROM unnest($3::text[]) asked, LATERAL (
			SELECT * FROM (
				SELECT `+ownershipColumns+` FROM operations
				WHERE operation_keys(kind, order_id, search_terms, details) && search_keys(ARRAY[asked])
					AND asked = ANY (search_terms) AND tenant_id || '' = $1) candidate
			ORDER BY account = $2 DESC LIMIT 1) found`, tenant, account, onlySearchable(gatewayIDs))
}

// BookedEntry is a ledger entry that an operation's commit has made.
type BookedEntry struct {
	Owner, Object operation.ID
	Type          ledger.Type
	GatewayID     string
	Amount        money.Money
}

const bookedEntryColumns = "coalesce(payment_id, object_id), object_id, type, gateway_id, amount, currency"

func (e *BookedEntry) columns() []any {
	return []any{&e.Owner, &e.Object, &e.Type, &e.GatewayID, &e.Amount.Minor, &e.Amount.Currency}
}

// BookedEntries lists the entries of some owners at an account, without fees and tax.
func (s *Store) BookedEntries(ctx context.Context, account string, owners []operation.ID) ([]BookedEntry, error) {
	return s.queryAll(ctx, func(row pgx.CollectableRow) (e BookedEntry, err error) {
		err = row.Scan(e.columns()...)
		return e, err
	}, "SELECT "+bookedEntryColumns+` FROM (
			SELECT * FROM ledger_entries WHERE payment_id = ANY (ARRAY(SELECT unnest($2::text[])))
			UNION ALL
			SELECT * FROM ledger_entries
			WHERE payment_id IS NULL AND object_id = ANY (ARRAY(SELECT id FROM unnest($2::text[]) id WHERE NOT starts_with(id, 'pay_')))) e
		WHERE account_id = $1 AND type NOT IN ('fee', 'tax')`, account, owners)
}

// SettledMovement records that a settlement report has shown a movement.
type SettledMovement struct {
	Owner operation.ID
	// Movement is the entry's type and gateway ID, joined by a slash. For a row of a dispute, it is the same as RowKey.
	Movement string
	// RowKey names the first row that agreed with the movement. It is empty if no row has agreed.
	RowKey     string
	Amount     money.Money
	OccurredAt time.Time
}

// SettledMovements lists what earlier reports have shown about some owners.
func (s *Store) SettledMovements(ctx context.Context, owners []operation.ID) ([]SettledMovement, error) {
	return s.queryAll(ctx, func(row pgx.CollectableRow) (m SettledMovement, err error) {
		err = row.Scan(&m.Owner, &m.Movement, &m.RowKey, &m.Amount.Minor, &m.Amount.Currency, &m.OccurredAt)
		return m, err
	}, `SELECT owner_id, movement, row_key, amount, currency, occurred_at FROM settled_movements
		WHERE owner_id = ANY (ARRAY(SELECT unnest($1::text[])))`, owners)
}

// AddSettledMovements stores movements that are all different. Of a stored movement, it changes only an empty RowKey.
func (s *Store) AddSettledMovements(ctx context.Context, movements []SettledMovement) error {
	if len(movements) == 0 {
		return nil
	}
	var owners, names, rowKeys, currencies []string
	var amounts []int64
	var times []time.Time
	for _, m := range movements {
		owners, names, rowKeys = append(owners, string(m.Owner)), append(names, m.Movement), append(rowKeys, m.RowKey)
		amounts, currencies, times = append(amounts, m.Amount.Minor), append(currencies, string(m.Amount.Currency)), append(times, m.OccurredAt)
	}
	_, err := s.exec(ctx, `
		INSERT INTO settled_movements AS m
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::timestamptz[])
			AS given (owner_id, movement) ORDER BY owner_id COLLATE "C", movement COLLATE "C"
		ON CONFLICT (owner_id, movement) DO UPDATE SET row_key = excluded.row_key WHERE m.row_key = ''`,
		owners, names, rowKeys, amounts, currencies, times)
	return err
}

// AddEntries stores those of an account's entries whose IDs are new, and counts them. Unless all were new, it also returns the
// amount that is now stored under each ID.
func (s *Store) AddEntries(ctx context.Context, tenant, account string, entries []ledger.Entry) (added int, stored map[string]int64, err error) {
	var ids, types, currencies, objects, payments, gatewayIDs []string
	var amounts []int64
	var times []time.Time
	for _, e := range entries {
		ids, types, times = append(ids, e.ID), append(types, string(e.Type)), append(times, e.OccurredAt)
		amounts, currencies = append(amounts, e.Amount.Minor), append(currencies, string(e.Amount.Currency))
		objects, payments, gatewayIDs = append(objects, e.ObjectID), append(payments, e.PaymentID), append(gatewayIDs, e.GatewayID)
	}
	// Two imports insert in the same order, so that they cannot deadlock.
	inserted, err := s.exec(ctx, insertEntry+`
		SELECT id, $1, $2, type, amount, currency, object_id, nullif(payment_id, ''), gateway_id, occurred_at
		FROM unnest($3::text[], $4::text[], $5::bigint[], $6::text[], $7::text[], $8::text[], $9::text[], $10::timestamptz[])
			AS given (id, type, amount, currency, object_id, payment_id, gateway_id, occurred_at)
		ORDER BY id COLLATE "C" ON CONFLICT DO NOTHING`, tenant, account, ids, types, amounts, currencies, objects, payments, gatewayIDs, times)
	if err != nil || int(inserted) == len(entries) {
		return int(inserted), nil, err
	}
	stored = make(map[string]int64, len(entries))
	err = s.query(ctx, &s.pool, func(rows pgx.Rows) error {
		var id string
		var amount int64
		_, err := pgx.ForEachRow(rows, []any{&id, &amount}, func() error { stored[id] = amount; return nil })
		return err
	}, "SELECT id, amount FROM ledger_entries WHERE id = ANY (ARRAY(SELECT unnest($1::text[])))", ids)
	return int(inserted), stored, err
}

// UnsettledEntry is an entry that no settlement report has shown.
type UnsettledEntry struct {
	BookedEntry
	OccurredAt time.Time
}

// unsettledPage is how many of an account's entries one query looks at.
const unsettledPage = 5000

// UnsettledEntries lists up to limit of an account's entries of some types that no report has shown, and that were not reversed.
// Both the operation's acceptance and the entry must lie in the period.
func (s *Store) UnsettledEntries(ctx context.Context, p Period, account string, types []ledger.Type, limit int) ([]UnsettledEntry, error) {
	const inPage = " FROM ledger_entries e WHERE tenant_id = $1 AND account_id = $2 AND (occurred_at, id) > ($3, $4) "
	var all []UnsettledEntry
	for after := (Position{At: p.From}); len(all) < limit && after.At.Before(p.Until); {
		ends, err := s.queryAll(ctx, pgx.RowToStructByPos[Position], "SELECT occurred_at, id"+inPage+
			"AND occurred_at < $5 ORDER BY occurred_at, id OFFSET $6 LIMIT 1", replan, p.Tenant, account, after.At, after.ID, p.Until, unsettledPage)
		if err != nil {
			return nil, err
		}
		end := append(ends, Position{At: p.Until})[0]
		// OFFSET 0 keeps each subquery a lookup by index, whatever the planner believes about a table that has just been filled.
		page, err := s.queryAll(ctx, func(row pgx.CollectableRow) (e UnsettledEntry, err error) {
			err = row.Scan(append(e.columns(), &e.OccurredAt)...)
			return e, err
		}, "SELECT "+bookedEntryColumns+", occurred_at FROM (SELECT *"+inPage+`
				AND (occurred_at, id) <= ($5, $6) AND occurred_at BETWEEN $3 AND $5 AND type = ANY ($7)
				AND NOT EXISTS (SELECT FROM settled_movements
					WHERE owner_id = coalesce(e.payment_id, e.object_id) AND movement = e.type || '/' || e.gateway_id OFFSET 0) OFFSET 0) e
			WHERE EXISTS (SELECT FROM operations WHERE id = e.object_id AND created_at >= $8 AND status = 'succeeded' OFFSET 0)
			LIMIT $9`, replan, p.Tenant, account, after.At, after.ID, end.At, end.ID, types, p.From, limit-len(all))
		if err != nil {
			return nil, err
		}
		all, after = append(all, page...), end
	}
	return all, nil
}

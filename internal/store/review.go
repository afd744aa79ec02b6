package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Place is a position in a list that runs by time, then by ID. The zero Place comes before everything.
type Place struct {
	At time.Time `json:"at"`
	ID string    `json:"id"`
}

// InReview lists flagged payments, refunds and payouts of one tenant or of all, oldest first.
func (s *Store) InReview(ctx context.Context, tenant string, after Place, limit int) ([]*operation.Operation, error) {
	return s.queryAll(ctx, scanOperation, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT id FROM operations
			WHERE review_reason <> '' AND kind NOT IN ('capture', 'cancel') AND ($1 = '' OR tenant_id = $1) AND (created_at, id) > ($2, $3)
			ORDER BY created_at, id LIMIT $4))
		ORDER BY created_at, id`, replan, tenant, after.At, after.ID, limit)
}

// UnknownPrefix starts the ID of an Unknown.
const UnknownPrefix = "cbk_"

// Unknown is what one account's callbacks say about a reference of our form that names no operation.
type Unknown struct {
	Place
	Tenant        string
	Provider      string
	Reference     string
	TransactionID string
	// Label is the gateway's own word for the status, from its latest callback.
	Label string
}

const unknownID = "('" + UnknownPrefix + "' || left(encode(sha256(convert_to(account_id || reference, 'UTF8')), 'hex'), 26))"

const selectUnknown = `
	SELECT * FROM (
		SELECT DISTINCT ON (account_id, reference) min(first_at) OVER (PARTITION BY account_id, reference) AS at,
			` + unknownID + ` COLLATE "C" AS id, c.tenant_id, provider, reference, transaction_id, label
		FROM callbacks c JOIN gateway_accounts a ON a.id = account_id
		WHERE needs_review ORDER BY account_id, reference, first_at DESC) unknown `

// Unknowns lists the unknown references that nobody has dismissed, oldest first.
func (s *Store) Unknowns(ctx context.Context, tenant string, after Place, limit int) ([]Unknown, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Unknown],
		selectUnknown+"WHERE $1 IN ('', tenant_id) AND (at, id) > ($2, $3) ORDER BY at, id LIMIT $4", tenant, after.At, after.ID, limit)
}

// Unknown returns one of them.
func (s *Store) Unknown(ctx context.Context, id string) (Unknown, error) {
	if !searchable(id) {
		return Unknown{}, ErrNotFound
	}
	return s.queryOne(ctx, pgx.RowToStructByPos[Unknown], selectUnknown+"WHERE id = $1", id)
}

// Dismiss takes an unknown reference out of the queue. Only a new report about it puts it back.
func (s *Store) Dismiss(ctx context.Context, id, operator, reason string, now time.Time) error {
	_, err := s.exec(ctx, `
		UPDATE callbacks SET needs_review = false, dismissed_by = $2, dismissed_why = $3, dismissed_at = $4
		WHERE needs_review AND `+unknownID+" = $1", id, operator, reason, now)
	return err
}

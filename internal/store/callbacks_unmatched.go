package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// UnmatchedCallbacksAbout lists, oldest first, an account's callbacks about some references that name no operation.
func (s *Store) UnmatchedCallbacksAbout(ctx context.Context, accountID string, references []string) ([]Callback, error) {
	// The condition on callback_keys lets PostgreSQL use the index callbacks_by_key.
	return s.queryAll(ctx, pgx.RowToStructByPos[Callback], `
		SELECT account_id, key, tenant_id, '', reference, transaction_id, label, needs_review, deliveries, first_at, last_at
		FROM callbacks
		WHERE operation_id IS NULL AND callback_keys(reference, transaction_id) && search_keys($2::text[])
			AND account_id = $1 AND reference = ANY ($2)
		ORDER BY first_at`, accountID, references)
}

package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// sealedColumn is one place where secrets are kept.
type sealedColumn struct {
	table, column string
	// owner is the expression that the secret was sealed for.
	owner string
	// where narrows the search to an index, and also is set with the column.
	where, also string
}

var sealedColumns = []sealedColumn{
	{"gateway_accounts", "sealed_credentials", "id", "true", ""},
	{"operations", "sealed_token", "id", "due_at IS NOT NULL", ", version = version + 1"},
	{"webhook_endpoints", "sealed_secret", "id", "true", ""},
	{"webhook_endpoints", "sealed_previous", "id", "true", ""},
	{"idempotency_keys", "answer", "object_id || '/answer'", "starts_with(object_id, 'whe_')", ""},
}

// Reseal passes every secret that is not under a master key through reseal,
// then records that key as the database's. It returns how many it changed.
func (s *Store) Reseal(ctx context.Context, keyID []byte, reseal func(owner string, sealed []byte) ([]byte, error)) (int64, error) {
	var total int64
	for _, place := range sealedColumns {
		for found := true; found; {
			changed, err := s.resealSome(ctx, place, keyID, reseal)
			if err != nil {
				return total, fmt.Errorf("%s.%s: %w", place.table, place.column, err)
			}
			total, found = total+changed, changed > 0
		}
	}
	_, err := s.exec(ctx, "UPDATE master_key SET id = $1", keyID)
	return total, err
}

func (s *Store) resealSome(ctx context.Context, place sealedColumn, keyID []byte, reseal func(string, []byte) ([]byte, error)) (int64, error) {
	type secret struct {
		Row    string
		Owner  string
		Sealed []byte
	}
	secrets, err := s.queryAll(ctx, pgx.RowToStructByPos[secret], fmt.Sprintf(
		"SELECT ctid::text, %[1]s, %[2]s FROM %[3]s WHERE %[4]s AND substr(%[2]s, 1, length($1::bytea)) <> $1 LIMIT 500",
		place.owner, place.column, place.table, place.where), keyID)
	for _, old := range secrets {
		fresh, err := reseal(old.Owner, old.Sealed)
		if err != nil {
			return 0, err
		}
		// A row that has changed meanwhile is left for the next round.
		if _, err := s.exec(ctx, fmt.Sprintf("UPDATE %s SET %[2]s = $3%s WHERE ctid = $1::text::tid AND %[2]s = $2",
			place.table, place.column, place.also), old.Row, old.Sealed, fresh); err != nil {
			return 0, err
		}
	}
	return int64(len(secrets)), err
}

// Durable reports whether PostgreSQL flushes a commit before it acknowledges it.
func (s *Store) Durable(ctx context.Context) (bool, error) {
	return s.queryOne(ctx, pgx.RowTo[bool], "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'")
}

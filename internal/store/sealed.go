package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// sealedColumn is a column that stores encrypted secrets.
type sealedColumn struct {
	table, name string
	// owner is the SQL expression for the owner that the secret was sealed for.
	owner string
	// where is a condition that lets the search use an index. alsoSet is a further assignment for the UPDATE.
	where, alsoSet string
}

var sealedColumns = []sealedColumn{
	{"gateway_accounts", "sealed_credentials", "id", "true", ""},
	{"operations", "sealed_token", "id", "due_at IS NOT NULL", ", version = version + 1"},
	{"webhook_endpoints", "sealed_secret", "id", "true", ""},
	{"webhook_endpoints", "sealed_previous", "id", "true", ""},
	{"idempotency_keys", "answer", "object_id || '/answer'", "starts_with(object_id, 'whe_')", ""},
}

// Reseal calls reseal for every secret that is not yet sealed under the master key keyID, and then records keyID as the database's
// key. It returns how many secrets it changed.
func (s *Store) Reseal(ctx context.Context, keyID []byte, reseal func(owner string, sealed []byte) ([]byte, error)) (int64, error) {
	var total int64
	for _, column := range sealedColumns {
		for found := true; found; {
			changed, err := s.resealBatch(ctx, column, keyID, reseal)
			if err != nil {
				return total, fmt.Errorf("%s.%s: %w", column.table, column.name, err)
			}
			total, found = total+changed, changed > 0
		}
	}
	_, err := s.exec(ctx, "UPDATE master_key SET id = $1", keyID)
	return total, err
}

func (s *Store) resealBatch(ctx context.Context, column sealedColumn, keyID []byte, reseal func(string, []byte) ([]byte, error)) (int64, error) {
	type secret struct {
		Row    string
		Owner  string
		Sealed []byte
	}
	secrets, err := s.queryAll(ctx, pgx.RowToStructByPos[secret], fmt.Sprintf(
		"SELECT ctid::text, %[1]s, %[2]s FROM %[3]s WHERE %[4]s AND substr(%[2]s, 1, length($1::bytea)) <> $1 LIMIT 500",
		column.owner, column.name, column.table, column.where), keyID)
	for _, old := range secrets {
		fresh, err := reseal(old.Owner, old.Sealed)
		if err != nil {
			return 0, err
		}
		// A row that has changed meanwhile is left for the next round.
		if _, err := s.exec(ctx, fmt.Sprintf("UPDATE %s SET %[2]s = $3%s WHERE ctid = $1::text::tid AND %[2]s = $2",
			column.table, column.name, column.alsoSet), old.Row, old.Sealed, fresh); err != nil {
			return 0, err
		}
	}
	return int64(len(secrets)), err
}

// MasterKeyID returns the ID of the key that the database's secrets are sealed under. If the database has no key yet, it stores and
// returns ours.
func (s *Store) MasterKeyID(ctx context.Context, ours []byte) ([]byte, error) {
	if _, err := s.exec(ctx, "INSERT INTO master_key (id) VALUES ($1) ON CONFLICT DO NOTHING", ours); err != nil {
		return nil, err
	}
	return s.queryOne(ctx, pgx.RowTo[[]byte], "SELECT id FROM master_key")
}

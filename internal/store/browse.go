package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// TenantName is a Tenant in a list for operators. Two tenants can have the same name.
type TenantName = Tenant

// TenantNames lists every tenant, by name.
func (s *Store) TenantNames(ctx context.Context) ([]Tenant, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Tenant], "SELECT id, name, live FROM tenants ORDER BY lower(name), live DESC, id")
}

// InStatus lists the operations of some kinds that have a status, for one tenant or for all tenants. The newest come first,
// starting after the operation that cursor names.
func (s *Store) InStatus(ctx context.Context, tenant string, kinds []operation.Kind, status operation.Status, cursor operation.ID, limit int) ([]*operation.Operation, error) {
	// The indexes begin with the tenant and the kind, so the query takes the newest rows of each pair of tenant and kind.
	return s.queryAll(ctx, scanForOperators, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT newest.id FROM tenants t, unnest($2::text[]) wanted, LATERAL (
				SELECT id, created_at FROM operations
				WHERE tenant_id = t.id AND kind = wanted AND status = $3
					AND ($4 = '' OR (created_at, id) < ((SELECT created_at FROM operations WHERE id = $4), $4))
				ORDER BY created_at DESC, id DESC LIMIT $5) newest
			WHERE $1 = '' OR t.id = $1
			ORDER BY newest.created_at DESC, newest.id DESC LIMIT $5))
		ORDER BY created_at DESC, id DESC`, replan, tenant, kinds, status, cursor, limit)
}

// OperationsByID returns the operations with these IDs, from any tenant. It skips an unknown ID.
func (s *Store) OperationsByID(ctx context.Context, ids []string) ([]*operation.Operation, error) {
	return s.queryAll(ctx, scanForOperators, selectOperation+"WHERE id = ANY ($1)", replan, ids)
}

// ShownAction returns what a payer was last asked to do. A payment's row loses the payer's code when the payment ends, so
// ShownAction reads the event that announced the code.
func (s *Store) ShownAction(ctx context.Context, id operation.ID) (operation.NextAction, error) {
	var announced struct {
		NextAction operation.NextAction `json:"next_action"`
	}
	data, err := s.queryOne(ctx, pgx.RowTo[[]byte],
		"SELECT data FROM events WHERE operation_id = $1 AND type || '' = 'payment.pending' ORDER BY sequence DESC LIMIT 1", id)
	if errors.Is(err, ErrNotFound) {
		return operation.NextAction{}, nil
	} else if err == nil {
		err = json.Unmarshal(data, &announced)
	}
	return announced.NextAction, err
}

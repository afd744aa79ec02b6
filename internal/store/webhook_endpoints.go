package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Endpoint is an address that a tenant's events are sent to.
type Endpoint struct {
	EndpointKey
	URL        string
	EventTypes []string
	Enabled    bool
	CreatedAt  time.Time
	// PreviousUntil is when the previous secret stops signing, after a rotation.
	PreviousUntil *time.Time
}

// EndpointKey names an endpoint.
type EndpointKey struct {
	Tenant string
	ID     string
}

// AnsweredClaim is a claim on an idempotency key whose answer is stored in the same commit.
type AnsweredClaim struct {
	Claim
	Key string
}

// claimIf returns a WITH clause that claims an idempotency key if the condition is true. Its table "claim" has a row if the key was
// claimed. The clause uses the arguments $1 to $5, which claimArgs supplies.
func claimIf(condition string) string {
	return `WITH claim AS (
		INSERT INTO idempotency_keys (tenant_id, object_id, key, fingerprint, answer, answered_at)
		SELECT $1, $2, $3, $4, $5, now() WHERE ` + condition + ` ON CONFLICT DO NOTHING RETURNING 1) `
}

func claimArgs(endpoint EndpointKey, claim AnsweredClaim, more ...any) []any {
	return append([]any{endpoint.Tenant, endpoint.ID, claim.Key, claim.Fingerprint, claim.Answer}, more...)
}

// CreateEndpoint claims the key and creates the endpoint, both or neither. It
// reports false if the key is taken or the tenant already has limit endpoints.
func (s *Store) CreateEndpoint(ctx context.Context, claim AnsweredClaim, e Endpoint, sealedSecret []byte, limit int) (bool, error) {
	var created bool
	batch := &pgx.Batch{}
	batch.Queue("SELECT FROM tenants WHERE id = $1 FOR NO KEY UPDATE", e.Tenant)
	batch.Queue(claimIf("(SELECT count(*) FROM webhook_endpoints WHERE tenant_id = $1) < $6")+`,
		created AS (
			INSERT INTO webhook_endpoints (tenant_id, id, url, event_types, created_at, sealed_secret)
			SELECT $1, $2, $7, $8, $9, $10 FROM claim)
		SELECT EXISTS (SELECT FROM claim)`,
		claimArgs(e.EndpointKey, claim, limit, e.URL, e.EventTypes, e.CreatedAt, sealedSecret)...,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&created) })
	err := s.commit(ctx, batch)
	return created, err
}

// RotateSecret claims the key and replaces the secret, both or neither. It
// reports false if the key is taken or the endpoint is gone.
func (s *Store) RotateSecret(ctx context.Context, claim AnsweredClaim, e Endpoint, sealedSecret []byte) (bool, error) {
	rotated, err := s.exec(ctx, claimIf("EXISTS (SELECT FROM webhook_endpoints WHERE tenant_id = $1 AND id = $2 FOR UPDATE)")+`
		UPDATE webhook_endpoints SET sealed_previous = sealed_secret, sealed_secret = $6, previous_until = $7
		FROM claim WHERE id = $2`, claimArgs(e.EndpointKey, claim, sealedSecret, e.PreviousUntil)...)
	return rotated > 0, err
}

const endpointColumns = " tenant_id, id, url, event_types, enabled, created_at, previous_until "

// Endpoint returns one of a tenant's endpoints.
func (s *Store) Endpoint(ctx context.Context, key EndpointKey) (Endpoint, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Endpoint],
		"SELECT"+endpointColumns+"FROM webhook_endpoints WHERE tenant_id = $1 AND id = $2", key.Tenant, key.ID)
}

// Endpoints lists all of a tenant's endpoints, newest first.
func (s *Store) Endpoints(ctx context.Context, tenant string) ([]Endpoint, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Endpoint],
		"SELECT"+endpointColumns+"FROM webhook_endpoints WHERE tenant_id = $1 ORDER BY created_at DESC, id", tenant)
}

// EnableEndpoint resumes an endpoint's deliveries, and returns it.
func (s *Store) EnableEndpoint(ctx context.Context, key EndpointKey) (Endpoint, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Endpoint],
		"UPDATE webhook_endpoints SET enabled = true WHERE tenant_id = $1 AND id = $2 RETURNING"+endpointColumns,
		key.Tenant, key.ID)
}

// DeleteEndpoint deletes only the endpoint. PruneDeliveries later deletes its deliveries, which may be many.
func (s *Store) DeleteEndpoint(ctx context.Context, key EndpointKey) error {
	_, err := s.queryOne(ctx, pgx.RowTo[string],
		"DELETE FROM webhook_endpoints WHERE tenant_id = $1 AND id = $2 RETURNING id", key.Tenant, key.ID)
	return err
}

// RevokeEndpoint disables an endpoint and replaces both of its secrets at once.
func (s *Store) RevokeEndpoint(ctx context.Context, id string, sealedSecret []byte) error {
	_, err := s.exec(ctx, `
		UPDATE webhook_endpoints SET enabled = false, sealed_secret = $2, sealed_previous = NULL, previous_until = NULL
		WHERE id = $1`, id, sealedSecret)
	return err
}

package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Tenant is one merchant, in test or live mode.
type Tenant struct {
	ID   string
	Name string
	Live bool
}

// APIKey is a stored API key. Only the hash of the key is stored.
type APIKey struct {
	ID     string
	Tenant string
	Hash   []byte
	Scopes []string
}

// Grant is what an API key allows.
type Grant struct {
	Tenant string
	Live   bool
	Scopes []string
}

const insertAPIKey = "INSERT INTO api_keys (id, tenant_id, hash, scopes) VALUES ($1, $2, $3, $4)"

// CreateTenant stores a tenant with its first key.
func (s *Store) CreateTenant(ctx context.Context, tenant Tenant, key APIKey) error {
	batch := &pgx.Batch{}
	batch.Queue("INSERT INTO tenants (id, name, live) VALUES ($1, $2, $3)", tenant.ID, tenant.Name, tenant.Live)
	batch.Queue(insertAPIKey, key.ID, key.Tenant, key.Hash, key.Scopes)
	return s.commit(ctx, batch)
}

func (s *Store) Tenant(ctx context.Context, id string) (Tenant, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Tenant], "SELECT id, name, live FROM tenants WHERE id = $1", id)
}

// CreateAPIKey stores another key for an existing tenant.
func (s *Store) CreateAPIKey(ctx context.Context, key APIKey) error {
	_, err := s.exec(ctx, insertAPIKey, key.ID, key.Tenant, key.Hash, key.Scopes)
	return err
}

// KeyHash is the SHA-256 hash of an API key.
type KeyHash = [sha256.Size]byte

// Grant looks an API key up by its hash.
func (s *Store) Grant(ctx context.Context, hash KeyHash) (Grant, error) {
	return s.grants.get(ctx, hash)
}

func (s *Store) loadGrants(ctx context.Context, hashes []KeyHash) (map[KeyHash]Grant, error) {
	wanted := make([][]byte, len(hashes))
	for i := range hashes {
		wanted[i] = hashes[i][:]
	}
	grants := map[KeyHash]Grant{}
	return grants, s.query(ctx, &s.sidePool, func(rows pgx.Rows) error {
		var hash []byte
		var grant Grant
		_, err := pgx.ForEachRow(rows, []any{&hash, &grant.Tenant, &grant.Live, &grant.Scopes}, func() error {
			grants[KeyHash(hash)] = grant
			return nil
		})
		return err
	}, `SELECT k.hash, t.id, t.live, k.scopes FROM api_keys k JOIN tenants t ON t.id = k.tenant_id
		WHERE k.hash = ANY ($1) AND k.revoked_at IS NULL`, wanted)
}

// ListedKey is an API key as an operator sees it.
type ListedKey struct {
	ID        string     `json:"id"`
	Tenant    string     `json:"tenant"`
	Scopes    []string   `json:"scopes"`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at"`
}

// APIKeys lists one tenant's keys, or every tenant's.
func (s *Store) APIKeys(ctx context.Context, tenant string) ([]ListedKey, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[ListedKey], `
		SELECT id, tenant_id, scopes, created_at, revoked_at FROM api_keys WHERE $1 IN ('', tenant_id) ORDER BY tenant_id, created_at`, tenant)
}

// RevokeAPIKey revokes a key permanently.
func (s *Store) RevokeAPIKey(ctx context.Context, id string) error {
	_, err := s.queryOne(ctx, pgx.RowTo[string], "UPDATE api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 RETURNING id", id)
	return err
}

// Tenants lists every tenant, by name.
func (s *Store) Tenants(ctx context.Context) ([]Tenant, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Tenant], "SELECT id, name, live FROM tenants ORDER BY lower(name), live DESC, id")
}

package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// AccessKind says whether an Access is an API key, a gateway account or a webhook endpoint.
type AccessKind string

const (
	KeyAccess      AccessKind = "api_key"
	AccountAccess  AccessKind = "gateway_account"
	EndpointAccess AccessKind = "webhook_endpoint"
)

// Access is an API key that is not revoked, or a gateway account or webhook endpoint that is enabled.
type Access struct {
	ID     string     `json:"id"`
	Tenant string     `json:"tenant"`
	Kind   AccessKind `json:"kind"`
	// Detail is a key's scopes, an account's provider or an endpoint's host. The rest of a URL can be a secret.
	Detail string `json:"detail"`
	// SecretVersion changes with the secret. It is a digest of the hashed or encrypted form, so it reveals nothing.
	SecretVersion string `json:"secret_version"`
}

// Accesses lists every Access of one tenant or of all tenants.
func (s *Store) Accesses(ctx context.Context, tenant string) ([]Access, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Access], `
		SELECT id, tenant_id, kind, coalesce(detail, ''), left(encode(sha256(secret), 'hex'), 12) FROM (
			SELECT id, tenant_id, $2::text AS kind, array_to_string(scopes, ',') AS detail, hash AS secret FROM api_keys WHERE revoked_at IS NULL
			UNION ALL SELECT id, tenant_id, $3::text, provider, sealed_credentials FROM gateway_accounts WHERE enabled
			UNION ALL SELECT id, tenant_id, $4::text, substring(url FROM '//(?:[^/?#]*@)?([^/?#]*)'), sealed_secret FROM webhook_endpoints WHERE enabled
		) working WHERE $1 IN ('', tenant_id) ORDER BY tenant_id, kind, id`, tenant, KeyAccess, AccountAccess, EndpointAccess)
}

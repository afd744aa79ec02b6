package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Account is a tenant's account at a gateway.
type Account struct {
	ID                string
	Tenant            string
	Live              bool
	Provider          string
	BaseURL           string
	Priority          int
	Enabled           bool
	SealedCredentials []byte
	// Sends is Enabled, unless all sending is off.
	Sends bool
}

// AccountName is enough of an account to route by.
type AccountName struct {
	ID       string
	Provider string
	Sends    bool
}

// AddAccount stores an account. Its mode is its tenant's.
func (s *Store) AddAccount(ctx context.Context, a Account) error {
	_, err := s.exec(ctx, `
		INSERT INTO gateway_accounts (id, tenant_id, provider, base_url, priority, sealed_credentials)
		VALUES ($1, $2, $3, $4, $5, $6)`, a.ID, a.Tenant, a.Provider, a.BaseURL, a.Priority, a.SealedCredentials)
	return err
}

const sends = "enabled AND NOT EXISTS (SELECT FROM sending_off)"

const selectAccount = `
	SELECT a.id, a.tenant_id, t.live, a.provider, a.base_url, a.priority, a.enabled, a.sealed_credentials, ` + sends + `
	FROM gateway_accounts a JOIN tenants t ON t.id = a.tenant_id `

// Account returns one account, of any tenant: a callback names nothing else.
func (s *Store) Account(ctx context.Context, id string) (Account, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Account], selectAccount+"WHERE a.id = $1", id)
}

// Accounts lists one tenant's accounts by priority, or every tenant's.
func (s *Store) Accounts(ctx context.Context, tenant string) ([]Account, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Account],
		selectAccount+"WHERE $1 IN ('', a.tenant_id) ORDER BY a.tenant_id, a.priority, a.created_at, a.id", tenant)
}

// EnableAccount allows or forbids sending through an account.
func (s *Store) EnableAccount(ctx context.Context, id string, enabled bool) error {
	_, err := s.queryOne(ctx, pgx.RowTo[string], "UPDATE gateway_accounts SET enabled = $2 WHERE id = $1 RETURNING id", id, enabled)
	return err
}

// SetSending allows or forbids sending through every account, and leaves each one's own switch alone.
func (s *Store) SetSending(ctx context.Context, on bool) error {
	statement := "INSERT INTO sending_off DEFAULT VALUES ON CONFLICT DO NOTHING"
	if on {
		statement = "DELETE FROM sending_off"
	}
	_, err := s.exec(ctx, statement)
	return err
}

// Sending reports whether the enabled accounts may send.
func (s *Store) Sending(ctx context.Context) (bool, error) {
	return s.queryOne(ctx, pgx.RowTo[bool], "SELECT NOT EXISTS (SELECT FROM sending_off)")
}

// SetCredentials replaces an account's credentials.
func (s *Store) SetCredentials(ctx context.Context, id string, sealed []byte) error {
	_, err := s.exec(ctx, "UPDATE gateway_accounts SET sealed_credentials = $2 WHERE id = $1", id, sealed)
	return err
}

// AccountNames lists a tenant's accounts in the order in which they are tried.
func (s *Store) AccountNames(ctx context.Context, tenant string) ([]AccountName, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[AccountName], `
		SELECT id, provider, `+sends+` FROM gateway_accounts WHERE tenant_id = $1 ORDER BY priority, created_at, id`, tenant)
}

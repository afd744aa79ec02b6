package store

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Account is a tenant's account at a gateway.
type Account struct {
	RoutingAccount
	Tenant            string
	Live              bool
	BaseURL           string
	Priority          int
	Enabled           bool
	SealedCredentials []byte
	// MerchantSince is when the credentials last changed without proof that the merchant is the same.
	MerchantSince *time.Time
	Refusal       *AccountRefusal
}

// RoutingAccount is the part of an account that routing needs.
type RoutingAccount struct {
	ID       string
	Provider string
	// MaySend is true if the account is enabled and sending is not switched off for all accounts.
	MaySend bool
	Paused  bool
	// Uses is empty for an account that takes whatever its gateway offers.
	Uses       []string
	CardsSince time.Time
}

// AccountRefusal is a gateway's refusal of the account itself.
type AccountRefusal struct {
	// Call is what was refused: "read", a channel such as "qris", or a kind such as "refund".
	Call   string    `json:"call"`
	Detail string    `json:"detail"`
	At     time.Time `json:"at"`
}

// AddAccount stores an account. It ignores a.Live, because an account has the mode of its tenant.
func (s *Store) AddAccount(ctx context.Context, a Account) error {
	_, err := s.exec(ctx, `
		INSERT INTO gateway_accounts (id, tenant_id, provider, base_url, priority, sealed_credentials, uses)
		VALUES ($1, $2, $3, $4, $5, $6, coalesce($7::text[], '{}'))`, a.ID, a.Tenant, a.Provider, a.BaseURL, a.Priority, a.SealedCredentials, a.Uses)
	return err
}

const accountNameColumns = "a.id, a.provider, a.enabled AND NOT EXISTS (SELECT FROM sending_off), a.paused, a.uses, a.cards_since"

const selectAccount = `
	SELECT ` + accountNameColumns + `, a.tenant_id, t.live, a.base_url, a.priority, a.enabled, a.sealed_credentials, a.merchant_since, a.refusal
	FROM gateway_accounts a JOIN tenants t ON t.id = a.tenant_id `

// Account returns an account of any tenant, because a callback's address names only the account.
func (s *Store) Account(ctx context.Context, id string) (Account, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Account], selectAccount+"WHERE a.id = $1", id)
}

// Accounts lists one tenant's accounts by priority, or every tenant's.
func (s *Store) Accounts(ctx context.Context, tenant string) ([]Account, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Account],
		selectAccount+"WHERE $1 IN ('', a.tenant_id) ORDER BY a.tenant_id, a.priority, a.created_at, a.id", tenant)
}

// AccountChange holds the settings to change. A nil field stays as it is.
type AccountChange struct {
	Enabled  *bool
	Paused   *bool
	Priority *int
	Uses     []string
	// StartsCards puts the account behind every other that already takes cards.
	StartsCards bool
}

func (s *Store) ChangeAccount(ctx context.Context, id string, c AccountChange) error {
	_, err := s.exec(ctx, `
		UPDATE gateway_accounts SET enabled = coalesce($2, enabled), paused = coalesce($3, paused), priority = coalesce($4, priority),
			uses = coalesce($5, uses), cards_since = CASE WHEN $6 THEN now() ELSE cards_since END
		WHERE id = $1`, id, c.Enabled, c.Paused, c.Priority, c.Uses, c.StartsCards)
	return err
}

// SetAccountRefusal records a gateway's refusal of an account, or clears it if given nil.
func (s *Store) SetAccountRefusal(ctx context.Context, id string, refusal *AccountRefusal) error {
	_, err := s.exec(ctx, "UPDATE gateway_accounts SET refusal = $2 WHERE id = $1", id, refusal)
	return err
}

// SetSending allows or forbids sending through all accounts. It does not change any account's Enabled setting.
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

// SetCredentials replaces an account's credentials. It also stores merchantSince, unless that time is zero. It returns ErrStale if
// the stored credentials no longer equal old.
func (s *Store) SetCredentials(ctx context.Context, id string, old, sealed []byte, merchantSince time.Time) error {
	changed, err := s.exec(ctx, `
		UPDATE gateway_accounts SET sealed_credentials = $3, merchant_since = coalesce($4, merchant_since), refusal = NULL
		WHERE id = $1 AND sealed_credentials = $2`, id, old, sealed, nullIfZero(merchantSince))
	if err == nil && changed == 0 {
		return ErrStale
	}
	return err
}

// RoutingAccounts lists a tenant's accounts in the order in which they are tried.
func (s *Store) RoutingAccounts(ctx context.Context, tenant string) ([]RoutingAccount, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[RoutingAccount], `
		SELECT `+accountNameColumns+` FROM gateway_accounts a WHERE tenant_id = $1 ORDER BY priority, created_at, id`, tenant)
}

// sentThroughDepth is how many of a tenant's newest operations of each kind SentThrough looks at.
const sentThroughDepth = 10_000

// SentThrough lists recent operations that were sent through an account. The operations that the gateway is most likely to know
// come first.
func (s *Store) SentThrough(ctx context.Context, tenant, account string, limit int) ([]operation.ID, error) {
	return s.queryAll(ctx, pgx.RowTo[operation.ID], `
		SELECT id FROM unnest($3::text[]) kinds (kind), LATERAL (
			SELECT id, status, created_at, progress FROM operations
			WHERE tenant_id = $1 AND kind = kinds.kind ORDER BY created_at DESC LIMIT $4) recent,
			json_array_elements(progress->'attempts') attempt
		WHERE attempt->>'account' = $2 AND attempt->'sends' IS NOT NULL
		ORDER BY attempt->'transactions' IS NULL, status <> 'succeeded', NOT holds_order(status), created_at DESC LIMIT $5`,
		tenant, account, []operation.Kind{operation.Charge, operation.Refund, operation.Payout}, sentThroughDepth, limit)
}

const maxIDLength = 100

// CheckAccountExists returns ErrNotFound unless a gateway account has the ID. Unlike [Store.Account], it is cheap enough to call for a
// request that has no credential.
func (s *Store) CheckAccountExists(ctx context.Context, id string) error {
	// PostgreSQL would refuse the whole query for invalid text, and so fail the other callers that share the query.
	if !utf8.ValidString(id) || strings.ContainsRune(id, 0) || len(id) > maxIDLength {
		return ErrNotFound
	}
	_, err := s.accountIDs.get(ctx, id)
	return err
}

func (s *Store) loadAccountIDs(ctx context.Context, ids []string) (map[string]bool, error) {
	existing, err := s.queryAllOn(ctx, &s.sidePool, pgx.RowTo[string], "SELECT id FROM gateway_accounts WHERE id = ANY ($1)", ids)
	found := map[string]bool{}
	for _, id := range existing {
		found[id] = true
	}
	return found, err
}

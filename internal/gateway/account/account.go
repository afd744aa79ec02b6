// Package account keeps tenants' gateway accounts and picks one for a payment.
package account

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

const (
	accountsCached  = 10_000
	accountLifetime = 2 * time.Second
	// accountListLifetime is short because Add must wait this long before it returns.
	accountListLifetime = 200 * time.Millisecond
)

// Directory knows the gateway accounts.
type Directory struct {
	store     store.Records
	box       *secret.Box
	providers map[string]gateway.Provider
	publicURL string
	now       func() time.Time
	opened    *lru.Cache[string, Opened]
	// accountsByTenant caches each tenant's accounts, for routing.
	accountsByTenant *lru.Cache[string, cachedAccounts]
}

// NewDirectory returns a Directory. publicURL is the address at which gateways reach Sekali, or empty if that is unknown.
func NewDirectory(s store.Records, box *secret.Box, providers []gateway.Provider, publicURL string, now func() time.Time) *Directory {
	byName := map[string]gateway.Provider{}
	for _, provider := range providers {
		byName[provider.Name] = provider
	}
	named, _ := lru.New[string, cachedAccounts](accountsCached) // New fails only for a size below 1.
	opened, _ := lru.New[string, Opened](accountsCached)
	return &Directory{
		store: s, box: box, providers: byName, publicURL: strings.TrimRight(publicURL, "/"), now: now,
		opened: opened, accountsByTenant: named,
	}
}

func callbackPath(id string) string { return "/callbacks/" + id }

// Opened is an account that is ready to be called.
type Opened struct {
	gateway.Gateway
	ID       string
	Tenant   string
	Provider string
	Live     bool
	// Host is the same for all accounts that one outage would affect.
	Host string
	// MaySend is false for an account that must send nothing. It still reads status and takes callbacks.
	MaySend   bool
	ReadLimit gateway.RateLimit

	merchantSince *time.Time
	refusal       *store.AccountRefusal
	sealed        []byte
	readAt        time.Time
}

// MayBeOtherMerchant reports whether a send at the given time used earlier credentials that were never shown to belong to the
// account's present merchant.
func (o Opened) MayBeOtherMerchant(sentAt time.Time) bool {
	return o.merchantSince != nil && !sentAt.IsZero() && sentAt.Before(*o.merchantSince)
}

var idForm = regexp.MustCompile(`^gwa_[a-z2-7]{26}$`)

// Open returns an account's adapter, or store.ErrNotFound.
func (d *Directory) Open(ctx context.Context, id string) (Opened, error) {
	// The age counts from before the query, so that a slow query cannot keep old settings in use.
	readAt := clock.Now(ctx)
	cached, ok := d.opened.Get(id)
	if ok && readAt.Sub(cached.readAt) < accountLifetime {
		return cached, nil
	}
	if !ok && !idForm.MatchString(id) {
		return Opened{}, store.ErrNotFound
	}
	row, err := d.store.Account(ctx, id)
	if err != nil {
		return Opened{}, err
	}
	adapter := cached.Gateway
	if !ok || !bytes.Equal(cached.sealed, row.SealedCredentials) || cached.Host != hostOf(row) {
		adapter, err = d.openStored(row)
	}
	if err != nil {
		return Opened{}, fmt.Errorf("open gateway account %s: %w", id, err)
	}
	opened := Opened{
		Gateway: adapter, ID: id, Tenant: row.Tenant, Provider: row.Provider, Live: row.Live, MaySend: row.MaySend,
		Host:          hostOf(row),
		merchantSince: row.MerchantSince, refusal: row.Refusal, sealed: row.SealedCredentials, readAt: readAt,
	}
	if opened.ReadLimit = d.providers[row.Provider].SandboxReadLimit; row.Live {
		opened.ReadLimit = d.providers[row.Provider].LiveReadLimit
	}
	d.opened.Add(id, opened)
	return opened, nil
}

// MerchantName returns the merchant that an account's credentials name. It is empty for a provider whose credentials name none.
func (d *Directory) MerchantName(account Opened) (string, error) {
	merchantOf := d.providers[account.Provider].Merchant
	if merchantOf == nil {
		return "", nil
	}
	credentials, err := d.box.Open(account.ID, account.sealed)
	return merchantOf(credentials), err
}

func hostOf(row store.Account) string { return row.Provider + " " + row.BaseURL }

func (d *Directory) openStored(row store.Account) (gateway.Gateway, error) {
	credentials, err := d.box.Open(row.ID, row.SealedCredentials)
	if err != nil {
		return nil, err
	}
	return d.openAdapter(row, credentials)
}

func (d *Directory) openAdapter(row store.Account, credentials []byte) (gateway.Gateway, error) {
	provider, err := d.providerOf(row)
	if err != nil {
		return nil, err
	}
	return provider.Open(d.settingsOf(row, credentials))
}

func (d *Directory) providerOf(row store.Account) (gateway.Provider, error) {
	provider, known := d.providers[row.Provider]
	if !known {
		return provider, fmt.Errorf("this binary has no adapter for %s", row.Provider)
	}
	return provider, nil
}

func (d *Directory) settingsOf(row store.Account, credentials []byte) gateway.Account {
	settings := gateway.Account{Live: row.Live, BaseURL: row.BaseURL, Credentials: credentials, Now: d.now}
	if d.publicURL != "" {
		settings.CallbackURL = d.publicURL + callbackPath(row.ID)
	}
	return settings
}

// QueryOf converts an operation.Question to the query that an adapter takes.
func QueryOf(op *operation.Operation, question operation.Question) gateway.Query {
	subject := op.Subject()
	return gateway.Query{
		Kind: subject.GatewayKind(), Reference: question.Reference, Amount: subject.Amount, Details: subject.Details, Target: subject.Target,
		KnownIDs: question.KnownIDs, HintedIDs: question.HintedIDs, Handles: question.Handles, LaterCallInDoubt: question.LaterCallInDoubt,
		WantReturns: question.WantReturns, Page: question.Page, SentAt: question.SentAt,
	}
}

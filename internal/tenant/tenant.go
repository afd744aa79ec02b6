// Package tenant creates tenants and their API keys, and checks the API key of a request.
package tenant

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// Scope is one thing that an API key may do.
type Scope = string

const (
	Read     Scope = "read"
	Payments Scope = "payments"
	Refunds  Scope = "refunds"
	Payouts  Scope = "payouts"
	Webhooks Scope = "webhooks"
)

const (
	maxNameLength = 200
	grantsCached  = 10_000
	grantLifetime = 2 * time.Second
)

// Directory manages tenants and their API keys. It caches each key's grant for grantLifetime.
type Directory struct {
	store  *store.Store
	grants *expirable.LRU[[sha256.Size]byte, store.Grant]
}

func NewDirectory(s *store.Store) *Directory {
	return &Directory{store: s, grants: expirable.NewLRU[[sha256.Size]byte, store.Grant](grantsCached, nil, grantLifetime)}
}

// Issued is a new tenant or key. The API key cannot be read again.
type Issued struct {
	ID     string `json:"id"`
	APIKey string `json:"api_key"`
}

// Create makes a tenant and its first key, which has every scope except Payouts.
func (d *Directory) Create(ctx context.Context, name string, live bool) (Issued, error) {
	name = strings.TrimSpace(name)
	if name == "" || len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return Issued{}, problem.Invalid("name", "must be 1 to %d bytes of text", maxNameLength)
	}
	tenant := store.Tenant{ID: NewID("ten"), Name: name, Live: live}
	key, plain := newKey(tenant, []Scope{Read, Payments, Refunds, Webhooks})
	return Issued{ID: tenant.ID, APIKey: plain}, d.store.CreateTenant(ctx, tenant, key)
}

// CreateKey makes another key for an existing tenant.
func (d *Directory) CreateKey(ctx context.Context, tenantID string, scopes []string) (Issued, error) {
	all := []Scope{Read, Payments, Refunds, Payouts, Webhooks}
	var granted []Scope
	for _, scope := range scopes {
		granted = append(granted, strings.ToLower(strings.TrimSpace(scope)))
	}
	if len(granted) == 0 || slices.ContainsFunc(granted, func(s Scope) bool { return !slices.Contains(all, s) }) {
		return Issued{}, problem.Invalid("scopes", "must list some of %s", strings.Join(all, ","))
	}
	tenant, err := d.Find(ctx, tenantID)
	if err != nil {
		return Issued{}, err
	}
	key, plain := newKey(tenant, granted)
	return Issued{ID: key.ID, APIKey: plain}, d.store.CreateAPIKey(ctx, key)
}

// Revoke revokes a key, and returns only after the key's grant has expired from the cache of every process.
func (d *Directory) Revoke(ctx context.Context, keyID string) error {
	err := d.store.RevokeAPIKey(ctx, keyID)
	if errors.Is(err, store.ErrNotFound) {
		// The message does not quote keyID, because the operator may have typed the secret key instead of its ID.
		return problem.New(problem.NotFound, "there is no key with that ID: `sekali key list` shows them")
	}
	if err == nil {
		time.Sleep(grantLifetime)
	}
	return err
}

// Find returns one tenant.
func (d *Directory) Find(ctx context.Context, id string) (store.Tenant, error) {
	tenant, err := d.store.Tenant(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return tenant, problem.New(problem.NotFound, "there is no tenant %q", id)
	}
	return tenant, err
}

// Authorize returns an API key's grant. It returns an error unless the key has at least one of the scopes.
func (d *Directory) Authorize(ctx context.Context, apiKey string, scopes ...Scope) (store.Grant, error) {
	hash := hashKey(apiKey)
	grant, cached := d.grants.Get(hash)
	if !cached {
		var err error
		if grant, err = d.store.Grant(ctx, hash); errors.Is(err, store.ErrNotFound) {
			return grant, problem.New(problem.Unauthorized, "Send a valid API key as `Authorization: Bearer <api_key>`.")
		} else if err != nil {
			return grant, err
		}
		d.grants.Add(hash, grant)
	}
	if !slices.ContainsFunc(scopes, func(s Scope) bool { return slices.Contains(grant.Scopes, s) }) {
		return grant, problem.New(problem.Forbidden, "This API key lacks the %s scope.", strings.Join(scopes, " or "))
	}
	return grant, nil
}

// NewID returns a random ID with a prefix.
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()) }

func newKey(tenant store.Tenant, scopes []Scope) (store.APIKey, string) {
	mode := "test"
	if tenant.Live {
		mode = "live"
	}
	plain := NewID("sekali_" + mode)
	hash := hashKey(plain)
	return store.APIKey{ID: NewID("key"), Tenant: tenant.ID, Hash: hash[:], Scopes: scopes}, plain
}

// hashKey needs no salt or stretching: a key is 130 random bits.
func hashKey(apiKey string) [sha256.Size]byte { return sha256.Sum256([]byte(apiKey)) }

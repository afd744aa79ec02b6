// Package account keeps tenants' gateway accounts and picks one for a payment.
package account

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
)

const (
	accountsCached  = 10_000
	accountLifetime = 2 * time.Second
	// namesLifetime is short because adding an account outwaits it.
	namesLifetime = 200 * time.Millisecond
)

// Directory knows the gateway accounts.
type Directory struct {
	store     *store.Store
	box       *secret.Box
	providers map[string]gateway.Provider
	publicURL string
	now       func() time.Time
	opened    *expirable.LRU[string, Opened]
	// names holds each tenant's accounts, for routing.
	names *lru.Cache[string, names]
}

// NewDirectory returns a Directory. publicURL is where gateways reach us, if known.
func NewDirectory(s *store.Store, box *secret.Box, providers []gateway.Provider, publicURL string, now func() time.Time) *Directory {
	byName := map[string]gateway.Provider{}
	for _, provider := range providers {
		byName[provider.Name] = provider
	}
	named, _ := lru.New[string, names](accountsCached) // it refuses only a size below 1
	return &Directory{
		store: s, box: box, providers: byName, publicURL: strings.TrimRight(publicURL, "/"), now: now,
		opened: expirable.NewLRU[string, Opened](accountsCached, nil, accountLifetime), names: named,
	}
}

// Settings describes an account to add.
type Settings struct {
	Provider    string
	Credentials []byte
	BaseURL     string
	Priority    int
}

// Added names a new account.
type Added struct {
	ID           string `json:"id"`
	CallbackPath string `json:"callback_path"`
}

// Add checks an account's settings and stores them, the credentials
// encrypted. It returns once every process routes to it.
func (d *Directory) Add(ctx context.Context, owner store.Tenant, settings Settings) (Added, error) {
	provider, known := d.providers[strings.ToLower(settings.Provider)]
	if !known {
		return Added{}, problem.Invalid("--provider", "must be one of %s", strings.Join(slices.Sorted(maps.Keys(d.providers)), ", "))
	}
	baseURL := strings.TrimRight(settings.BaseURL, "/")
	if err := checkBaseURL(baseURL, owner.Live); err != nil {
		return Added{}, err
	}
	if _, err := provider.Open(gateway.Account{Live: owner.Live, BaseURL: baseURL, Credentials: settings.Credentials}); err != nil {
		return Added{}, unusable(err)
	}
	id := tenant.NewID("gwa")
	err := d.store.AddAccount(ctx, store.Account{
		ID: id, Tenant: owner.ID, Provider: provider.Name, BaseURL: baseURL, Priority: settings.Priority,
		SealedCredentials: d.box.Seal(id, settings.Credentials),
	})
	time.Sleep(namesLifetime)
	return Added{ID: id, CallbackPath: callbackPath(id)}, err
}

func checkBaseURL(baseURL string, live bool) error {
	if baseURL == "" {
		return nil
	}
	parsed, err := url.Parse(baseURL)
	switch {
	case err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" ||
		parsed.Scheme != "https" && parsed.Scheme != "http":
		return problem.Invalid("--base-url", "must be an http or https address with no user name or query")
	case live && parsed.Scheme != "https":
		return problem.Invalid("--base-url", "must be https for a live tenant")
	}
	return nil
}

// Listed is an account as an operator sees it.
type Listed struct {
	Added
	Tenant   string `json:"tenant"`
	Provider string `json:"provider"`
	BaseURL  string `json:"base_url,omitempty"`
	Priority int    `json:"priority"`
	Enabled  bool   `json:"enabled"`
}

// List returns one tenant's accounts, or every tenant's.
func (d *Directory) List(ctx context.Context, tenantID string) ([]Listed, error) {
	rows, err := d.store.Accounts(ctx, tenantID)
	listed := make([]Listed, len(rows))
	for i, row := range rows {
		listed[i] = Listed{Added{row.ID, callbackPath(row.ID)}, row.Tenant, row.Provider, row.BaseURL, row.Priority, row.Enabled}
	}
	return listed, err
}

// Enable allows or forbids sending through an account, and returns once every process obeys.
func (d *Directory) Enable(ctx context.Context, id string, enabled bool) error {
	return awaitChange(id, d.store.EnableAccount(ctx, id, enabled))
}

// SetSending is Enable for all accounts at once.
func (d *Directory) SetSending(ctx context.Context, on bool) error {
	return awaitChange("", d.store.SetSending(ctx, on))
}

// SetCredentials checks and stores new credentials, and returns once every process uses them.
func (d *Directory) SetCredentials(ctx context.Context, id string, credentials []byte) error {
	row, err := d.store.Account(ctx, id)
	if err == nil {
		row.SealedCredentials = d.box.Seal(id, credentials)
		if _, err := d.adapter(row); err != nil {
			return unusable(err)
		}
		err = d.store.SetCredentials(ctx, id, row.SealedCredentials)
	}
	return awaitChange(id, err)
}

// awaitChange outwaits every process's cached copy of an account.
func awaitChange(id string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.NotFound, "there is no gateway account %q", id)
	}
	if err == nil {
		time.Sleep(accountLifetime)
	}
	return err
}

func unusable(err error) error {
	return problem.Invalid("--credentials-file", "is not usable: %v", err)
}

func callbackPath(id string) string { return "/callbacks/" + id }

// Opened is an account that is ready to be called.
type Opened struct {
	gateway.Gateway
	ID       string
	Tenant   string
	Provider string
	// Host is the same for all accounts that one outage would reach.
	Host string
	// Enabled is false for an account that must send nothing. It still reads status and takes callbacks.
	Enabled bool
}

var idForm = regexp.MustCompile(`^gwa_[a-z2-7]{26}$`)

// Open returns an account's adapter, or store.ErrNotFound.
func (d *Directory) Open(ctx context.Context, id string) (Opened, error) {
	if opened, ok := d.opened.Get(id); ok {
		return opened, nil
	}
	if !idForm.MatchString(id) {
		return Opened{}, store.ErrNotFound
	}
	row, err := d.store.Account(ctx, id)
	if err != nil {
		return Opened{}, err
	}
	adapter, err := d.adapter(row)
	if err != nil {
		return Opened{}, fmt.Errorf("open gateway account %s: %w", id, err)
	}
	opened := Opened{Gateway: adapter, ID: id, Tenant: row.Tenant, Provider: row.Provider, Host: row.Provider + " " + row.BaseURL, Enabled: row.Sends}
	d.opened.Add(id, opened)
	return opened, nil
}

func (d *Directory) adapter(row store.Account) (gateway.Gateway, error) {
	provider, known := d.providers[row.Provider]
	if !known {
		return nil, fmt.Errorf("this binary has no adapter for %s", row.Provider)
	}
	credentials, err := d.box.Open(row.ID, row.SealedCredentials)
	if err != nil {
		return nil, err
	}
	settings := gateway.Account{Live: row.Live, BaseURL: row.BaseURL, Credentials: credentials, Now: d.now}
	if d.publicURL != "" {
		settings.CallbackURL = d.publicURL + callbackPath(row.ID)
	}
	return provider.Open(settings)
}

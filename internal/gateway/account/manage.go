package account

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
)

// Settings describes an account to add.
type Settings struct {
	Provider    string
	Credentials []byte
	BaseURL     string
	Priority    int
	// Uses limits what the account is chosen for. Nil means no limit.
	Uses []string
}

// Added names a new account.
type Added struct {
	ID           string `json:"id"`
	CallbackPath string `json:"callback_path"`
	// NotTried says why the credentials could not be tried, if they could not.
	NotTried string `json:"credentials_not_tried,omitempty"`
}

// Add checks an account's settings, tries its credentials, and stores them encrypted.
// It returns once every process can route to the new account.
func (d *Directory) Add(ctx context.Context, owner store.Tenant, settings Settings) (_ Added, err error) {
	provider, known := d.providers[strings.ToLower(settings.Provider)]
	if !known {
		return Added{}, problem.Invalid("provider", "must be one of %s", strings.Join(slices.Sorted(maps.Keys(d.providers)), ", "))
	}
	row := store.Account{
		ID: tenant.NewID("gwa"), Provider: provider.Name, Tenant: owner.ID, Live: owner.Live,
		BaseURL: strings.TrimRight(settings.BaseURL, "/"), Priority: settings.Priority,
	}
	if err := checkBaseURL(row.BaseURL, owner.Live); err != nil {
		return Added{}, err
	}
	if settings.Uses != nil {
		if row.Uses, err = parseUses(provider, settings.Uses); err != nil {
			return Added{}, err
		}
	}
	_, notTried, err := d.tryCredentials(ctx, row, settings.Credentials)
	if err != nil {
		return Added{}, err
	}
	row.SealedCredentials = d.box.Seal(row.ID, settings.Credentials)
	err = d.store.AddAccount(ctx, row)
	time.Sleep(accountListLifetime)
	return Added{ID: row.ID, CallbackPath: callbackPath(row.ID), NotTried: notTried}, err
}

func checkBaseURL(baseURL string, live bool) error {
	if baseURL == "" {
		return nil
	}
	parsed, err := url.Parse(baseURL)
	switch {
	case err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" ||
		parsed.Scheme != "https" && parsed.Scheme != "http":
		return problem.Invalid("base_url", "must be an http or https address with no user name or query")
	case live && parsed.Scheme != "https":
		return problem.Invalid("base_url", "must be https for a live tenant")
	}
	return nil
}

// Summary is an account as an operator sees it.
type Summary struct {
	ID           string                `json:"id"`
	CallbackPath string                `json:"callback_path"`
	Tenant       string                `json:"tenant"`
	Provider     string                `json:"provider"`
	BaseURL      string                `json:"base_url,omitempty"`
	Priority     int                   `json:"priority"`
	Enabled      bool                  `json:"enabled"`
	Paused       bool                  `json:"paused"`
	Uses         []string              `json:"uses"`
	Refusal      *store.AccountRefusal `json:"refusal,omitempty"`
}

func listedOf(row store.Account) Summary {
	if len(row.Uses) == 0 {
		row.Uses = []string{allUses}
	}
	return Summary{
		ID: row.ID, CallbackPath: callbackPath(row.ID), Tenant: row.Tenant, Provider: row.Provider, BaseURL: row.BaseURL,
		Priority: row.Priority, Enabled: row.Enabled, Paused: row.Paused, Uses: row.Uses, Refusal: row.Refusal,
	}
}

// DescribeRefusal describes the gateway's latest refusal of the account. It is empty if there is none.
func (l Summary) DescribeRefusal() string {
	if l.Refusal == nil {
		return ""
	}
	return fmt.Sprintf("%s was refused at %s: %s", l.Refusal.Call, l.Refusal.At.UTC().Format(time.RFC3339), l.Refusal.Detail)
}

// List returns one tenant's accounts, or every tenant's accounts if tenantID is empty.
func (d *Directory) List(ctx context.Context, tenantID string) ([]Summary, error) {
	rows, err := d.store.Accounts(ctx, tenantID)
	listed := make([]Summary, len(rows))
	for i, row := range rows {
		listed[i] = listedOf(row)
	}
	return listed, err
}

// Change changes an account's settings, and returns the account once every process uses the new settings.
func (d *Directory) Change(ctx context.Context, id string, change store.AccountChange) (Summary, error) {
	row, err := d.find(ctx, id)
	if err != nil {
		return Summary{}, err
	}
	if change.Uses != nil {
		if change.Uses, err = parseUses(d.providers[row.Provider], change.Uses); err != nil {
			return Summary{}, err
		}
		change.StartsCards = !allows(row.Uses, cards)
	}
	if err := awaitCaches(d.store.ChangeAccount(ctx, id, change)); err != nil {
		return Summary{}, err
	}
	row, err = d.find(ctx, id)
	return listedOf(row), err
}

// SetSending allows or forbids sending through all accounts at once. It returns once every process has the change.
func (d *Directory) SetSending(ctx context.Context, on bool) error {
	return awaitCaches(d.store.SetSending(ctx, on))
}

func (d *Directory) find(ctx context.Context, id string) (store.Account, error) {
	row, err := d.store.Account(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return row, problem.New(problem.NotFound, "there is no gateway account %q", id)
	}
	return row, err
}

// awaitCaches takes the error of a change. If the change worked, it waits until no process has an older copy of any account.
func awaitCaches(err error) error {
	if err == nil {
		time.Sleep(accountLifetime)
	}
	return err
}

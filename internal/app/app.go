// Package app wires Sekali's parts together, by hand.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/backoffice/timeline"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/engine/callback"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicates"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/sweep"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/gateway/providers"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
	"github.com/sekali/sekali/internal/tenant"
	"github.com/sekali/sekali/internal/webhook"
)

// App holds the use cases that HTTP, the worker and the command line share.
type App struct {
	Config            config.Config
	Store             *store.Store
	Temporal          client.Client
	Workflows         *workflowclient.Client
	Tenants           *tenant.Directory
	Accounts          *account.Directory
	Gateways          *gatewaycall.Caller
	Intake            *intake.Intake
	Callbacks         *callback.Receiver
	Refresher         *refresh.Refresher
	Timelines         *timeline.Reader
	Sweeper           *sweep.Sweeper
	WebhookSender     *webhook.Sender
	WebhookDispatcher *webhook.Dispatcher
	Telemetry         *telemetry.Telemetry

	Box *secret.Box
}

// New wires an App that tells the time by clock. It connects to nothing yet.
func New(cfg config.Config, clock func() time.Time) (*App, error) {
	box, err := secret.NewBox(cfg.MasterKey)
	if err != nil {
		return nil, fmt.Errorf("SEKALI_MASTER_KEY %w", err)
	}
	options, err := temporalOptions(cfg)
	if err != nil {
		return nil, err
	}
	exporters, err := telemetry.Start(cfg, &options)
	if err != nil {
		return nil, err
	}
	temporal, err := client.NewLazyClient(options)
	if err != nil {
		return nil, fmt.Errorf("SEKALI_TEMPORAL_ADDRESS: %w", err)
	}
	db, err := store.Open(cfg.DatabaseURL)
	if err != nil {
		temporal.Close()
		return nil, fmt.Errorf("SEKALI_DATABASE_URL: %w", err)
	}

	recorder, repeats := commit.NewCommitter(db, clock), duplicates.NewCounter(db)
	a := &App{Config: cfg, Store: db, Temporal: temporal, Telemetry: exporters, Box: box}
	a.Workflows = workflowclient.New(temporal, cfg.TemporalNamespace)
	a.Tenants = tenant.NewDirectory(db)
	a.Accounts = account.NewDirectory(db, box, providers.All(), cfg.PublicURL, clock)
	a.Gateways = &gatewaycall.Caller{Committer: recorder, Accounts: a.Accounts, Box: box, Timeout: cfg.GatewayTimeout}
	a.Intake = &intake.Intake{Store: db, Committer: recorder, Accounts: a.Accounts, Box: box, Workflows: a.Workflows, Duplicates: repeats}
	a.Callbacks = &callback.Receiver{Store: db, Duplicates: repeats, Accounts: a.Accounts, Exchange: a.Gateways, Workflows: a.Workflows}
	a.Refresher = &refresh.Refresher{Store: db, Exchange: a.Gateways, Dispatcher: a.Workflows}
	recorder.Outdated, recorder.ConfirmRecord = a.Refresher.Nudge, a.Refresher.ConfirmRecord
	recorder.RememberEnding = a.Workflows.RememberEnding
	a.Timelines = &timeline.Reader{Store: db, Duplicates: repeats}
	a.Sweeper = &sweep.Sweeper{Store: db, Committer: recorder, Wake: a.Workflows.Wake, Retention: cfg.ResponseRetention}
	a.WebhookSender = webhook.NewSender(db, box, webhook.NewGuard(cfg.AllowPrivateWebhooks))
	a.WebhookDispatcher = webhook.NewDispatcher(a.WebhookSender, temporal)
	recorder.Observe(func(*operation.Operation, string) { a.WebhookDispatcher.Wake() })
	recorder.Observe(telemetry.CountEvent)
	return a, nil
}

// Migrate prepares the database and Temporal. It is safe to repeat.
func (a *App) Migrate(ctx context.Context) error {
	if err := a.Store.Migrate(ctx); err != nil {
		return err
	}
	if err := a.Check(ctx); err != nil {
		return err
	}
	return a.Workflows.Install(ctx, a.Config.SweepInterval)
}

// Check refuses a database with another schema or another master key.
func (a *App) Check(ctx context.Context) error {
	if err := a.Store.CheckSchema(ctx); err != nil {
		return err
	}
	id, err := a.Store.MasterKeyID(ctx, a.Box.ID())
	if err == nil && !a.Box.Has(id) {
		return errors.New("SEKALI_MASTER_KEY is not the key that this database's secrets are encrypted under")
	}
	return err
}

// Close finishes detached work and releases the connections.
func (a *App) Close() {
	a.Workflows.Drain()
	a.Temporal.Close()
	a.Store.Close()
	a.Telemetry.Close()
}

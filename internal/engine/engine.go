// Package engine wires together the packages through which money moves. Production and the simulation share this wiring.
package engine

import (
	"time"

	"github.com/sekali/sekali/internal/checkout"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/engine/callback"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/engine/poll"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/restorecheck"
	"github.com/sekali/sekali/internal/engine/sweep"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/gateway/providers"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

// Engine is one process's use cases for operations.
type Engine struct {
	Accounts  *account.Directory
	Intake    *intake.Intake
	Gateways  *gatewaycall.Caller
	Committer *commit.Committer
	Callbacks *callback.Receiver
	Refresher *refresh.Refresher
	Poller    *poll.Poller
	Restores  *restorecheck.Detector
	Sweeper   *sweep.Sweeper
	Checkouts *checkout.Service
}

// Parts are what an Engine runs on.
type Parts struct {
	Store      store.Records
	Workflows  workflowclient.Scheduler
	Box        *secret.Box
	Duplicates *duplicatecount.Counter
	Clock      func() time.Time
}

// New builds an Engine. The caller must set Intake.Waiter, Committer.OnStatusChange and Committer.OnEvent.
func New(cfg config.Config, p Parts) *Engine {
	db, committer := p.Store, &commit.Committer{Store: p.Store, Clock: p.Clock}
	e := &Engine{Committer: committer, Accounts: account.NewDirectory(db, p.Box, providers.All(), cfg.PublicURL, p.Clock)}
	e.Gateways = &gatewaycall.Caller{Committer: committer, Accounts: e.Accounts, Box: p.Box, Timeout: cfg.GatewayTimeout}
	e.Intake = &intake.Intake{Store: db, Committer: committer, Accounts: e.Accounts, Box: p.Box, Workflows: p.Workflows, Duplicates: p.Duplicates}
	e.Refresher = &refresh.Refresher{Committer: committer, Gateways: e.Gateways, Workflows: p.Workflows}
	e.Poller = &poll.Poller{Store: db, Committer: committer, Gateways: e.Gateways, Refresher: e.Refresher, Workflows: p.Workflows}
	e.Restores = &restorecheck.Detector{Store: db, Committer: committer, Accounts: e.Accounts, Gateways: e.Gateways, Workflows: p.Workflows}
	e.Callbacks = &callback.Receiver{Store: db, Committer: committer, Accounts: e.Accounts, Refresher: e.Refresher, Workflows: p.Workflows, Duplicates: p.Duplicates}
	e.Sweeper = &sweep.Sweeper{Store: db, Committer: committer, Workflows: p.Workflows, Retention: cfg.ResponseRetention}
	e.Checkouts = &checkout.Service{Store: db, Intake: e.Intake, Accounts: e.Accounts, Refresher: e.Refresher, Now: committer.Now, PublicURL: cfg.PublicURL}
	committer.WakeWorkflow, committer.ConfirmRecord, committer.RememberEnding = e.Refresher.WakeWorkflow, e.Restores.ConfirmRecord, p.Workflows.RememberEnding
	return e
}

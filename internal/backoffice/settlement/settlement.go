// Package settlement compares a gateway's settlement report with the books. It books the fees, tax, withdrawals and adjustments
// itself. Every other movement is booked only by its operation's commit. docs/reconciliation.md has the rules.
//
// A run has these steps:
//   - import.go or sync.go reads the whole report, and stage.go sorts its rows by payment or payout.
//   - batch.go takes a thousand rows at a time. match.go and disputes.go compare them with the ledger, and book.go books their costs.
//   - investigate.go handles the few payments that disagree, with the evidence from evidence.go.
//   - missing.go looks for booked movements that no report has shown.
//
// Each step can be repeated, so an interrupted run is completed by running it again.
package settlement

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// Service imports and syncs settlement reports.
type Service struct {
	Store      *store.Store
	Committer  *commit.Committer
	Accounts   *account.Directory
	Reconciler *reconcile.Reconciler
}

// Options are the settings of one import or sync.
type Options struct {
	// Rate is how many reads a second each account gets.
	Rate float64
	// OnProgress, if set, is called from time to time. total is -1 if it is unknown.
	OnProgress func(step Step, done, total int64)
}

// Step names the part of a run that Options.OnProgress reports on.
type Step string

const (
	Reading   Step = "reading"
	Comparing Step = "comparing"
)

func (o Options) progress(step Step, done, total int64) {
	if o.OnProgress != nil {
		o.OnProgress(step, done, total)
	}
}

// run handles one report of one account.
type run struct {
	*Service
	Options
	account account.Opened
	reads   reconcile.Reads
	report  *Report
	// unknownRows counts the rows whose reference names no operation.
	unknownRows int
}

func (s *Service) newRun(ctx context.Context, accountID string, options Options, report *Report) (*run, error) {
	opened, err := s.Accounts.Open(ctx, accountID)
	if errors.Is(err, store.ErrNotFound) {
		err = problem.New(problem.NotFound, "there is no gateway account %q: `sekali gateway list` shows them", accountID)
	}
	return &run{Service: s, Options: options, account: opened, reads: s.Reconciler.NewReads(options.Rate), report: report}, err
}

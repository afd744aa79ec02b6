// Package doctor checks everything that Sekali depends on, and changes nothing at any gateway.
package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/sekali/sekali/internal/app"
)

const (
	checkTimeout = 10 * time.Second
	// schedulesTimeout is longer, because on a busy Temporal a schedule may not respond for 10 s.
	schedulesTimeout = 30 * time.Second
)

// CheckResult is the result of one check.
type CheckResult struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

type examination struct {
	findings []CheckResult
}

func (e *examination) check(ctx context.Context, name string, run func(context.Context) error) bool {
	return e.checkWithin(ctx, checkTimeout, name, run)
}

func (e *examination) checkWithin(ctx context.Context, limit time.Duration, name string, run func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	finding := CheckResult{Check: name, OK: true}
	if err := run(ctx); err != nil {
		finding.OK, finding.Detail = false, err.Error()
	}
	e.findings = append(e.findings, finding)
	return finding.OK
}

// Examine runs the checks. It skips any check that depends on a check that failed.
func Examine(ctx context.Context, a *app.App) []CheckResult {
	var e examination
	if e.check(ctx, "Temporal", a.Workflows.CheckNamespace) {
		e.check(ctx, "search attributes", a.Workflows.CheckAttributes)
		e.checkWithin(ctx, schedulesTimeout, "schedules", a.Workflows.CheckSchedules)
	}
	if !e.check(ctx, "database", a.Store.Ping) {
		return e.findings
	}
	e.check(ctx, "durable commits", func(ctx context.Context) error {
		durable, err := a.Store.Durable(ctx)
		if err == nil && !durable {
			return errors.New("fsync or synchronous_commit is off, so a crash can lose a send permit and charge twice")
		}
		return err
	})
	if e.check(ctx, "schema", a.Store.CheckSchema) && e.check(ctx, "master key", a.Check) {
		e.check(ctx, "sending", func(ctx context.Context) error {
			on, err := a.Store.Sending(ctx)
			if err == nil && !on {
				return errors.New("it is off for every account; `sekali sending on` resumes it")
			}
			return err
		})
		e.checkAccounts(ctx, a)
	}
	return e.findings
}

func (e *examination) checkAccounts(ctx context.Context, a *app.App) {
	accounts, err := a.Accounts.List(ctx, "")
	if err != nil {
		e.check(ctx, "gateway accounts", func(context.Context) error { return err })
	}
	for _, listed := range accounts {
		e.check(ctx, listed.Provider+" account "+listed.ID, func(ctx context.Context) error {
			account, err := a.Accounts.Open(ctx, listed.ID)
			if err == nil {
				err = account.Check(ctx)
			}
			// A gateway can accept the credentials, and still refuse one payment channel or one kind of call.
			if err == nil && listed.Enabled && listed.Refusal != nil {
				return errors.New(listed.DescribeRefusal())
			}
			return err
		})
		if last := &e.findings[len(e.findings)-1]; last.OK && listed.Paused {
			last.Detail = "it is paused, and takes no new payment or payout"
		}
	}
}

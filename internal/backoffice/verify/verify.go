// Package verify tries a sandbox account, to learn whether its gateway keeps the rules that the adapter declares.
// It calls the adapter directly, and stores nothing. docs/verify.md says what each check proves.
package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/gateway/recording"
	"github.com/sekali/sekali/internal/store"
)

const (
	// DefaultWait is longer than the usual lag of Stripe's search, and than one window of Xendit's rate limit.
	DefaultWait = 75 * time.Second
	// channelsAtOnce keeps a run short when many channels wait, without a flood of calls.
	channelsAtOnce = 8
)

// CallbackStore has the callbacks that `sekali serve` has verified and stored.
type CallbackStore interface {
	UnmatchedCallbacksAbout(ctx context.Context, accountID string, references []string) ([]store.Callback, error)
}

// Options are the user's choices for one run.
type Options struct {
	// Wait is how long the gateway may take to show a change, or to send a callback.
	Wait time.Duration
	// RecordDir, if set, is where the recordings are written.
	RecordDir string
	// Progress, if set, is called with each channel that is done. It can be called from several goroutines at once.
	Progress func(channel string)
}

// verifier is what the channels of one run share.
type verifier struct {
	Options
	account   account.Unsealed
	adapter   gateway.SandboxGateway
	callbacks CallbackStore
	// recorder is nil if nothing is recorded.
	recorder *recording.Recorder
}

// Run checks an account. If ctx ends, it skips the remaining checks but still cleans up.
// A report with no checks means that the run did not start, and that the gateway was not called.
func Run(ctx context.Context, target account.Unsealed, callbacks CallbackStore, options Options) (Report, error) {
	adapter, err := openSandbox(target)
	if err != nil {
		return Report{}, fmt.Errorf("refusing to verify %s: %w", target.ID, err)
	}
	v := &verifier{Options: options, account: target, adapter: adapter, callbacks: callbacks}
	if options.RecordDir != "" {
		if err := os.MkdirAll(options.RecordDir, 0o750); err != nil {
			return Report{}, err
		}
		v.recorder = recording.NewRecorder(target.Provider, target.Settings)
	}
	report := v.checkAccount(ctx)
	if v.recorder != nil {
		report.Recordings, err = v.recorder.Save(context.WithoutCancel(ctx), options.RecordDir)
	}
	if ctx.Err() != nil {
		err = errors.Join(errInterrupted, err)
	}
	return report, err
}

// openSandbox returns the adapter only if the account is proved to be a sandbox account. It calls nobody.
func openSandbox(target account.Unsealed) (gateway.SandboxGateway, error) {
	if target.Settings.Live {
		return nil, errors.New("the account belongs to a live tenant; add the sandbox keys to a tenant that is not live")
	}
	opened, err := target.Provider.Open(target.Settings)
	if err != nil {
		return nil, err
	}
	adapter, ok := opened.(gateway.SandboxGateway)
	if !ok {
		return nil, errors.New("the adapter cannot tell a sandbox account from a live one")
	}
	if err := adapter.CheckSandbox(); err != nil {
		return nil, fmt.Errorf("the account may be live: %w", err)
	}
	if !target.MaySend {
		return nil, errors.New("the account is disabled, or sending is off")
	}
	return adapter, nil
}

func (v *verifier) checkAccount(ctx context.Context) Report {
	credentialsErr := v.poll(ctx, 0, v.adapter.Check)
	report := Report{
		Account: v.account.ID, Provider: v.account.Provider.Name, NotActivated: []string{}, Leftovers: []Leftover{},
		Checks: []Check{checkOf("credentials", "", credentialsErr)},
	}
	runs := v.channelRuns()
	var group errgroup.Group
	group.SetLimit(channelsAtOnce)
	for _, run := range runs {
		if credentialsErr != nil {
			run.obstacle = skip("needs the check credentials")
		}
		group.Go(func() error {
			run.runChecks(ctx)
			return nil
		})
	}
	_ = group.Wait() // Each run keeps its errors as the results of its checks.

	for _, run := range runs {
		report.Checks = append(report.Checks, run.checks...)
		report.Leftovers = append(report.Leftovers, run.leftovers...)
		if run.notActivated {
			report.NotActivated = append(report.NotActivated, run.name)
		}
	}
	report.Checks = append(report.Checks, checkOf("some_channel_works", "", checkSomeChannelWorks(ctx, runs)), checkOf("callbacks", "", v.checkCallbacks(ctx, runs)))
	return report
}

// checkSomeChannelWorks stops a run from ending well when every channel was skipped.
func checkSomeChannelWorks(ctx context.Context, runs []*channelRun) error {
	switch {
	case slices.ContainsFunc(runs, func(run *channelRun) bool { return slices.ContainsFunc(run.probes, (*probe).exists) }):
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	default:
		return errors.New("no channel made a transaction, so nothing was verified")
	}
}

// Package bench measures Sekali through HTTP on the real stack, beside the
// textbook Temporal payment service and an empty workflow. See docs/performance.md.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const clients = 32

// Options says what to measure.
type Options struct {
	// Quick halves the number of rounds.
	Quick bool
	// Headline measures the headline figures before the parts.
	Headline bool
	// Parts names the parts to run after the headline; see PartNames. Or it names PagesPart alone, which then replaces the headline.
	Parts []string
	// Pages is how many pages PagesPart opens.
	Pages int
	// Pending is how many pending payments the part "pending" makes.
	Pending  int
	Progress func(step string)
}

// Check refuses options that cannot be measured.
func (o Options) Check() error {
	for _, name := range o.Parts {
		switch {
		case name == PagesPart && len(o.Parts) > 1:
			return fmt.Errorf("the part %q needs a stack of its own, so run it alone", name)
		case name == PagesPart && (o.Pages < 1 || o.Pages > maxPages):
			return fmt.Errorf("the number of pages must be from 1 to %d", maxPages)
		case name == "pending" && o.Pending < minPending:
			return fmt.Errorf("the number of pending payments must be at least %d", minPending)
		case name != PagesPart && !slices.Contains(PartNames(), name):
			return fmt.Errorf("there is no part %q; the parts are %v", name, append(PartNames(), PagesPart))
		}
	}
	return nil
}

type part struct {
	name string
	run  func(*bench, context.Context) error
}

// The last four leave work behind that would skew whatever came after them.
var parts = []part{
	{"slow", (*bench).slowGateway}, {"webhooks", (*bench).webhooks}, {"wide", (*bench).wide}, {"costs", (*bench).costs},
	{"calls", (*bench).countCalls}, {"actions", (*bench).actions}, {"overload", (*bench).overload},
	{"million", (*bench).millionStored}, {"waiting", (*bench).waiting}, {"pending", (*bench).manyPending}, {"hang", (*bench).hangingGateway},
}

// PartNames lists the parts that a full run adds to the headline.
func PartNames() []string {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = p.name
	}
	return names
}

type bench struct {
	Options
	stack    *devstack.Stack
	baseline *devstack.Process
	// app sets tenants up, faster than the command line could.
	app      *app.App
	temporal client.Client
	db       devstack.Database
	endings  endings
	shops    []*shop
	adding   sync.Mutex
	report   Report
	// idle is the processor time that the stack uses in a second with no work.
	idle CPU
	// idleBaseline is the same for the process of the textbook service.
	idleBaseline float64
	// peak is Sekali's new payments a second.
	peak float64
}

// Run measures a fresh stack, with options that have passed Check. It fails if any request goes wrong, or the
// gateway's ledger does not hold exactly the charges that were reported.
func Run(ctx context.Context, stack *devstack.Stack, options Options) (Report, error) {
	b := &bench{Options: options, stack: stack}
	var err error
	if b.app, err = b.newApp(time.Now); err != nil {
		return Report{}, err
	}
	defer b.app.Close()
	if b.db, err = stack.OpenDatabase(ctx); err != nil {
		return Report{}, err
	}
	defer b.db.Close()
	b.temporal, b.endings.db = b.app.Temporal, b.db
	if slices.Contains(options.Parts, PagesPart) {
		err = errors.Join(b.pages(ctx), b.checkLedger())
		return b.report, err
	}
	if b.baseline, err = stack.ServeDev(ctx, BaselineCommand); err != nil {
		return Report{}, err
	}
	if err = b.warmUp(ctx); err == nil && options.Headline {
		err = b.headline(ctx)
	}
	if err != nil {
		return b.report, err
	}
	for _, p := range parts {
		if ctx.Err() == nil && slices.Contains(options.Parts, p.name) {
			b.Progress("Measuring: " + p.name)
			err = errors.Join(err, p.run(b, ctx)) // a part that fails does not hide the others
		}
	}
	return b.report, errors.Join(err, b.checkLedger())
}

func (b *bench) newApp(clock func() time.Time) (*app.App, error) {
	return app.New(config.Config{
		DatabaseURL: b.stack.DatabaseURL, MasterKey: b.stack.MasterKey, GatewayTimeout: time.Minute,
		TemporalAddress: b.stack.TemporalAddress, TemporalNamespace: b.stack.Namespace,
	}, clock)
}

// measure alternates jobs in rounds of about a given length, and records their figures.
func (b *bench) measure(ctx context.Context, rounds, clients int, length time.Duration, jobs ...job) ([]Figures, error) {
	if b.Quick {
		rounds /= 2
	}
	figures, err := b.alternate(ctx, rounds, clients, length, jobs...)
	b.report.Jobs = append(b.report.Jobs, figures...)
	return figures, err
}

func (b *bench) found(name string, value float64) {
	b.report.Findings = append(b.report.Findings, Finding{Name: name, Value: value})
}

// foundOver records the median of a figure that has a value for each round.
func (b *bench) foundOver(name string, rounds []float64) {
	median, spread := summarize(rounds)
	b.report.Findings = append(b.report.Findings, Finding{name, median, spread})
}

func (b *bench) slowGateway(ctx context.Context) error {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true, Latency: 300 * time.Millisecond})
	if err == nil {
		_, err = b.measure(ctx, 4, clients, 4*time.Second, b.cards("sekali, 300 ms gateway", s), b.textbook("textbook, 300 ms gateway", s))
	}
	return err
}

func (b *bench) checkLedger() error {
	for _, s := range b.shops {
		if charged := b.stack.Simulator.Ledger(simulator.Filter{Merchant: s.merchant}).Charges; int64(charged) != s.paid.Load() {
			return fmt.Errorf("a merchant was told of %d payments, and the gateway charged %d", s.paid.Load(), charged)
		}
	}
	return nil
}

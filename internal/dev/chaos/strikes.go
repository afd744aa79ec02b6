package chaos

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/plan"
)

const (
	// ordersPerRound is how many orders share one round of every kind of strike.
	ordersPerRound = 500
	// startTries allows for a starved machine: Temporal gives up a start after 15 s.
	startTries = 8
)

// strike is an outage of a process, of the database or of a gateway account.
type strike struct {
	strikeKind
	// victim chooses among Sekali's processes.
	victim int
	lasts  time.Duration
	// inTurn makes it, and the orders after it, wait for the last such strike to end.
	inTurn bool
}

type strikeKind struct {
	name string
	// perRound is how many a round has, and longest how long one may last.
	perRound int
	longest  time.Duration
	do       func(context.Context, *world, strike) error
}

var strikeKinds = []strikeKind{
	{"kill", 4, 2 * time.Second, kill},
	// The longest pause outlasts the gateway's timeout and an activity's heartbeat.
	{"sigstop", 3, 8 * time.Second, pause},
	{"postgres_crash", 1, 3 * time.Second, crashPostgres},
	{"temporal_restart", 1, 3 * time.Second, restartTemporal},
}

// kindsInTurn need traffic to have an effect, so they take turns, each with its
// own share of a round's orders. The restore is early, so that recovery meets the rest.
var kindsInTurn = []strikeKind{
	{connectionsRefused, 1, 4 * time.Second, refuseConnections},
	{restored, 1, 5 * time.Second, restoreBackup},
	{credentialsRefused, 1, 3 * time.Second, refuseCredentials},
	{readOnly, 1, 3 * time.Second, makeReadOnly},
	{silenced, 1, time.Second, silenceConnection},
	{stalled, 1, 2 * time.Second, stallDatabase},
}

// planStrikes returns the strikes by the order that they begin with. Tied to
// progress and not to the clock, they meet traffic on a machine of any speed.
func planStrikes(seed uint64, orders int) map[int][]strike {
	d, strikes := plan.NewDice(seed, 2), map[int][]strike{}
	add := func(at int, kind strikeKind, inTurn bool) {
		strikes[at] = append(strikes[at], strike{kind, d.IntN(processes), d.Between(kind.longest/4, kind.longest), inTurn})
	}
	for from := 0; from < orders; from += ordersPerRound {
		round := min(ordersPerRound, orders-from)
		for _, kind := range strikeKinds {
			for range kind.perRound {
				add(from+d.IntN(round), kind, false)
			}
		}
		for turn, kind := range kindsInTurn {
			add(from+round*turn/len(kindsInTurn), kind, true)
		}
	}
	return strikes
}

func (w *world) strike(ctx context.Context, s strike) {
	w.count(s.name)
	w.fail(s.do(ctx, w, s))
}

// bounce kills a process and starts it again, which needs PostgreSQL.
func (w *world) bounce(ctx context.Context, p *victim, lasts time.Duration) error {
	p.busy.Lock()
	defer p.busy.Unlock()
	if err := p.Kill(); err != nil {
		return err
	}
	sleep(ctx, lasts)
	w.postgresUp.RLock()
	defer w.postgresUp.RUnlock()
	return p.startPatiently(ctx)
}

func (p *victim) startPatiently(ctx context.Context) error {
	err := p.start(ctx)
	for try := 1; err != nil && try < startTries; try++ {
		err = p.start(ctx)
	}
	return err
}

func (p *victim) start(ctx context.Context) error {
	logged := p.LogTail()
	if err := p.Start(ctx); err != nil {
		return err
	}
	// A worker has no readiness probe. Its first line says that it is past the
	// check of the database, which a crash of PostgreSQL would make it fail.
	for p.unprobed && p.LogTail() == logged {
		if !sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func kill(ctx context.Context, w *world, s strike) error {
	return w.bounce(ctx, w.sekali[s.victim], s.lasts)
}

func restartTemporal(ctx context.Context, w *world, s strike) error {
	return w.bounce(ctx, w.temporalServer, s.lasts)
}

func pause(ctx context.Context, w *world, s strike) error {
	p := w.sekali[s.victim]
	p.busy.Lock()
	defer p.busy.Unlock()
	err := p.Signal(syscall.SIGSTOP)
	sleep(ctx, s.lasts)
	if err = errors.Join(err, p.Signal(syscall.SIGCONT)); errors.Is(err, os.ErrProcessDone) {
		return exitedByItself(p.Process)
	}
	return err
}

func crashPostgres(ctx context.Context, w *world, s strike) error {
	w.postgresUp.Lock()
	defer w.postgresUp.Unlock()
	if err := w.stack.Postgres.Kill(); err != nil {
		return err
	}
	sleep(ctx, s.lasts)
	return w.stack.Postgres.Start(ctx)
}

func exitedByItself(p *devstack.Process) error {
	return errors.New(p.Name + " exited by itself" + p.LogTail())
}

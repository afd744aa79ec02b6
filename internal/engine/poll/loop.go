package poll

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
)

const (
	// lookInterval is how late a poll can be while nothing holds it back. After a crash it can be later by leaseLength.
	lookInterval = time.Second
	leaseLength  = 3 * time.Second
	// turnLength makes workers take turns. Otherwise a worker that cannot reach a gateway or Temporal could keep the lease for ever.
	turnLength = time.Minute
	pageSize   = 100
	// slotPause is how long an account waits before it asks for a slot again.
	slotPause = 50 * time.Millisecond
	// troublePause is how long an account rests when its gateway asks for fewer reads, and how long a poll rests after an error.
	troublePause = 5 * time.Second
)

// Loop makes the polls that are due. Every worker runs one, but only the holder of a lease in PostgreSQL polls. So one process
// counts all of an account's polls against its rate limit. If two ever poll at once, they only make some reads twice.
//
// It is not a Temporal activity, because an activity that runs all day needs heartbeats, and Temporal Cloud bills each one.
type Loop struct {
	Store    *store.Store
	Accounts *account.Directory
	Poller   *Poller

	hasLease atomic.Bool
	// underWay has the IDs of the operations that are being polled, or that rest after an error.
	underWay sync.Map
	work     sync.WaitGroup
}

// lane starts one account's polls, so that no account waits for the backlog of another.
type lane struct {
	account string
	running atomic.Bool
	// limiter belongs to the lane's one running goroutine.
	limiter *rate.Limiter
	// resting is set when the gateway has asked for fewer reads.
	resting atomic.Bool
}

// Run polls until ctx ends.
func (l *Loop) Run(ctx context.Context) {
	defer l.work.Wait()
	holder, lanes := rand.Text(), map[string]*lane{}
	// A backlog of polls must leave connections for payments, and for the lease.
	polling := l.Store.NewConnectionShare().Bind(ctx)
	for ticks := time.Tick(lookInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		accounts, err := l.dueAccounts(ctx, holder)
		telemetry.WarnOnError(ctx, "the polls that are due cannot be listed", err)
		for _, id := range accounts {
			if lanes[id] == nil {
				lanes[id] = &lane{account: id}
			}
			if lane := lanes[id]; lane.running.CompareAndSwap(false, true) {
				l.work.Go(func() {
					defer lane.running.Store(false)
					if telemetry.WarnOnError(ctx, "an account cannot be polled", l.startDuePolls(polling, lane), "account", id) {
						clock.SleepUnlessDone(ctx, troublePause)
					}
				})
			}
		}
	}
}

// dueAccounts renews the lease, and lists no accounts unless this process holds it.
func (l *Loop) dueAccounts(ctx context.Context, holder string) ([]string, error) {
	hasLease, err := l.Store.TakePollerLease(ctx, holder, leaseLength, turnLength)
	if l.hasLease.Store(hasLease); !hasLease {
		return nil, err
	}
	return l.Store.AccountsWithDuePolls(ctx, l.Poller.Committer.Now())
}

// startDuePolls starts an account's due polls, oldest first. It does not wait for them, so a read that hangs delays no other.
func (l *Loop) startDuePolls(ctx context.Context, lane *lane) error {
	opened, err := l.Accounts.Open(ctx, lane.account)
	if err != nil {
		return err
	}
	if lane.limiter == nil {
		lane.limiter = limiterFor(opened.ReadLimit)
	}
	var after store.Poll
	for now := l.Poller.Committer.Now(); ; {
		page, err := l.Store.DuePolls(ctx, lane.account, now, after, pageSize)
		for _, after = range page {
			if _, busy := l.underWay.Load(after.ID); !busy && !l.start(ctx, lane, opened, after) {
				return nil
			}
		}
		if len(page) < pageSize {
			return err
		}
	}
}

// limiterFor gives polls half of a gateway's limit. The rest is for the reads that confirm callbacks, which a payer is waiting for.
// After a quiet time, polls may take another quarter at once.
func limiterFor(limit gateway.RateLimit) *rate.Limiter {
	if limit == (gateway.RateLimit{}) {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Every(2*limit.Per/time.Duration(limit.Calls)), max(limit.Calls/4, 1))
}

// start waits until the account may make another poll, and starts it. It returns false if this process must stop polling.
func (l *Loop) start(ctx context.Context, lane *lane, opened account.Opened, due store.Poll) bool {
	if lane.limiter.Wait(ctx) != nil {
		return false
	}
	for ; ctx.Err() == nil && l.hasLease.Load(); clock.SleepUnlessDone(ctx, slotPause) {
		if lane.resting.Load() {
			continue
		}
		if withSlot, leave, ok := l.Poller.Gateways.TakePollSlot(ctx, opened); ok {
			l.underWay.Store(due.ID, true)
			l.work.Go(func() {
				defer leave()
				l.poll(withSlot, lane, due)
			})
			return true
		}
	}
	return false
}

func (l *Loop) poll(ctx context.Context, lane *lane, due store.Poll) {
	rateLimited, err := l.Poller.Poll(ctx, due)
	if rateLimited && lane.resting.CompareAndSwap(false, true) {
		time.AfterFunc(troublePause, func() { lane.resting.Store(false) })
	}
	if telemetry.WarnOnError(ctx, "a poll failed, and will be made again", err, "id", due.ID) {
		time.AfterFunc(troublePause, func() { l.underWay.Delete(due.ID) })
	} else {
		l.underWay.Delete(due.ID)
	}
}

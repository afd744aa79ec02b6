package bench

import (
	"context"
	"errors"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

const (
	// polledAccounts take so long to make that their polls come evenly. Fewer are polled in waves, with empty periods between.
	polledAccounts = 2000
	// sampledAccounts is how many of them have their histories and schedules read.
	sampledAccounts = 100
	// firstPoll is when a pending payment is first polled.
	firstPoll = 10 * time.Second
)

// waiting measures a poll that learns nothing, and from that an abandoned account's whole life. A day cannot be waited for,
// so that life is a sum: an account that expires before its first poll, and as many polls as the schedule makes in 24 hours.
func (b *bench) waiting(ctx context.Context) error {
	b.measureIdle(9)
	expiring, err := b.expiries(ctx)
	if err != nil {
		return err
	}
	expiryActions, err := b.actionsOf(ctx, expiring)
	if err != nil {
		return err
	}
	figures, err := b.measure(ctx, 8, clients, roundLength, expiring, b.cards("card, beside expiries", b.shops[0]))
	if err != nil {
		return err
	}
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{})
	if err != nil {
		return err
	}
	accounts := make([]merchant.Payment, polledAccounts)
	err = forEach(ctx, len(accounts), func(i int) (err error) {
		accounts[i], err = s.openAccount(ctx, b.stack.API, 0)
		return err
	})
	if err != nil {
		return err
	}
	time.Sleep(firstPoll + 2*time.Second) // Temporal still works on a new workflow for 10 s, and that is no poll's cost.
	pollCPU, err := b.timePolls(s)
	if err != nil {
		return err
	}
	polls, err := b.studyPolls(ctx, s, accounts[:sampledAccounts])
	if err != nil {
		return err
	}

	expiry, card := cost(figures[0]), cost(figures[1])
	poll, _ := summarize(pollCPU)
	b.foundOver("a poll that learns nothing: CPU ms, all processes", pollCPU)
	b.found("a poll that learns nothing: history events", polls.eventsEach)
	b.found("a poll that learns nothing: Temporal actions", polls.actionsEach)
	b.found("polls that the schedule makes in 24 hours", polls.inOneDay)
	const life = "abandoned 24-hour account, as the sum of its creation, polls and expiry: "
	b.found(life+"Temporal actions", expiryActions+polls.inOneDay*polls.actionsEach)
	b.found(life+"CPU ms", expiry+polls.inOneDay*poll)
	if card > 0 {
		b.found(life+"CPU in cards", (expiry+polls.inOneDay*poll)/card)
		b.found("a poll that learns nothing: CPU in cards", poll/card)
	}
	return nil
}

// expiries makes virtual accounts that nobody pays. The round lasts until they have expired and their workflows have completed.
func (b *bench) expiries(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{})
	return b.operation("virtual account that expires before its first poll", func(ctx context.Context) error {
		_, err := s.openAccount(ctx, b.stack.API, firstPoll/2)
		return err
	}), err
}

// timePolls returns the processor time of one poll, for each of several periods in which the stack does nothing else.
func (b *bench) timePolls(s *shop) ([]float64, error) {
	each := make([]float64, 5)
	for i := range each {
		meter := b.startMeter(b.stack.API)
		time.Sleep(4 * time.Second)
		ended, used := time.Now(), meter.aboveIdle().total()
		reads := b.readsBetween(simulator.Filter{Merchant: s.merchant}, meter.began, ended)
		if len(reads) == 0 {
			return nil, errors.New("no pending payment was polled for 4 s")
		}
		each[i] = used / float64(len(reads))
	}
	return each, nil
}

// readsBetween lists the status reads that the gateway got in a period.
func (b *bench) readsBetween(filter simulator.Filter, from, until time.Time) (reads []simulator.LoggedRequest) {
	for _, request := range b.stack.Simulator.Requests(filter) {
		if request.Call == simulator.CallStatus && request.ReceivedAt.After(from) && request.ReceivedAt.Before(until) {
			reads = append(reads, request)
		}
	}
	return reads
}

type pollFigures struct{ eventsEach, actionsEach, inOneDay float64 }

// studyPolls compares the polls that the gateway has seen with what the accounts' histories have gained since their creation.
func (b *bench) studyPolls(ctx context.Context, s *shop, accounts []merchant.Payment) (pollFigures, error) {
	var reads, events, actions, scheduled int
	for _, account := range accounts {
		op, err := b.app.Store.Operation(ctx, s.tenant, operation.ID(account.ID))
		if err != nil {
			return pollFigures{}, err
		}
		history, err := b.history(ctx, workflows.Ref{Tenant: s.tenant, ID: op.ID}.WorkflowID(), "")
		if err != nil {
			return pollFigures{}, err
		}
		since := op.StatusChangedAt.Add(firstPoll - time.Second)
		for len(history) > 0 && history[0].GetEventTime().AsTime().Before(since) {
			history = history[1:]
		}
		reads += len(b.readsBetween(simulator.Filter{Merchant: s.merchant, Reference: account.ID}, since, time.Now()))
		events, actions, scheduled = events+len(history), actions+billedActions(history), scheduled+pollsUntilExpiry(*op)
	}
	if reads == 0 {
		return pollFigures{}, errors.New("the sampled payments were not polled")
	}
	return pollFigures{float64(events) / float64(reads), float64(actions) / float64(reads), float64(scheduled) / float64(len(accounts))}, nil
}

// pollsUntilExpiry follows the real schedule through a pending payment's whole life.
func pollsUntilExpiry(op operation.Operation) (polls int) {
	for op.LastReadAt = (time.Time{}); !op.PollAt().IsZero() && op.PollAt().Before(op.ExpiresAt); op.LastReadAt = op.PollAt() {
		polls++
	}
	return polls
}

package chaos

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// gatewayLatency keeps requests in flight for long enough that kills meet them.
const gatewayLatency = 30 * time.Millisecond

// addAccounts gives a tenant that has an account at PayPal one at every other
// gateway. Where payments or payouts can fail over, the first account is behind
// the front and a spare one is not.
func (w *world) addAccounts(ctx context.Context, tenant devstack.Tenant) error {
	at := func(g *plan.Gateway) func(devstack.Tenant, error) error {
		return func(account devstack.Tenant, err error) error {
			if err != nil {
				return err
			}
			return w.configure(gatewayAccount{account, g})
		}
	}
	err := errors.Join(
		at(&plan.PayPal)(tenant, nil),
		at(&plan.Adyen)(w.stack.AddAccount(ctx, tenant, plan.Adyen.Name, 0)),
		at(&plan.Stripe)(w.stack.AddAccount(ctx, tenant, plan.Stripe.Name, 0)),
	)
	for _, g := range []*plan.Gateway{&plan.Midtrans, &plan.Xendit} {
		first, firstErr := w.front.AddAccount(ctx, tenant, g.Name, 0)
		spare, spareErr := w.stack.AddAccount(ctx, tenant, g.Name, 1)
		err = errors.Join(err, at(g)(first, firstErr), at(g)(spare, spareErr))
		w.mu.Lock()
		w.firsts, w.spares = append(w.firsts, first.ServerKey), append(w.spares, spare.ServerKey)
		w.mu.Unlock()
	}
	return err
}

func (w *world) configure(account gatewayAccount) error {
	w.mu.Lock()
	w.accounts[account.AccountID] = account
	w.mu.Unlock()
	settings := simulator.Settings{Latency: gatewayLatency, CallbackURL: w.stack.URL + account.CallbackPath, Fees: fees}
	return w.stack.Simulator.Configure(account.ServerKey, settings)
}

func refuseConnections(ctx context.Context, w *world, s strike) error {
	return w.refuse(ctx, s, w.front.RefuseConnections)
}

func refuseCredentials(ctx context.Context, w *world, s strike) error {
	return w.refuse(ctx, s, func(on bool) (err error) {
		for _, key := range w.firsts {
			err = errors.Join(err, w.stack.Simulator.SetCredential(simulator.Credential{Key: key, Revoked: on}))
		}
		return err
	})
}

// refuse keeps the first accounts out of use for the strike's time, and a while
// longer if no operation has failed over yet.
func (w *world) refuse(ctx context.Context, s strike, set func(bool) error) error {
	began := time.Now()
	if err := set(true); err != nil {
		return err
	}
	sleep(ctx, s.lasts)
	awaitTraffic(ctx, func() bool { return w.failovers(began) > 0 })
	w.countEffects(s.name, w.failovers(began))
	return set(false)
}

// failovers counts the operations that first reached a spare account after some
// time, except those that a 429 sent there.
func (w *world) failovers(since time.Time) int {
	sim, firstSeen := w.stack.Simulator, map[string]time.Time{}
	for _, spare := range w.spares {
		for _, r := range slices.Backward(sim.Requests(simulator.Filter{Merchant: spare})) {
			if r.Call == simulator.CallCharge || r.Call == simulator.CallPayout {
				id, _, _ := strings.Cut(r.Reference, "-")
				firstSeen[id] = r.ReceivedAt
			}
		}
	}
	count := 0
	for id, at := range firstSeen {
		throttled := func(r simulator.LoggedRequest) bool { return r.Fault == simulator.RateLimit }
		if at.After(since) && !slices.ContainsFunc(sim.Requests(simulator.Filter{Reference: id + "-1"}), throttled) {
			count++
		}
	}
	return count
}

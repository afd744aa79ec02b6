package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// minPending is enough payments for some polls in each minute.
const minPending = 1000

// manyPending measures what pending payments cost once their polling has backed off.
func (b *bench) manyPending(ctx context.Context) error {
	const watch = time.Minute
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	// A process keeps the mark of its highest memory, so a new one must not inherit that of the earlier parts.
	if err := errors.Join(b.stack.API.Stop(), b.stack.API.Start(ctx)); err != nil {
		return err
	}
	if err := b.seedPending(ctx, s); err != nil {
		return err
	}
	b.Progress("Measuring: pending, now that the payments are made")
	time.Sleep(10 * time.Second) // The polls that fell due while the last payments were made must be over.
	due, err := b.db.PollsDue(ctx, s.tenant, time.Now(), time.Now().Add(watch))
	if err != nil {
		return err
	}
	meter := b.startMeter(b.stack.API)
	time.Sleep(watch)
	ended, used := time.Now(), meter.read()
	reads := b.readsBetween(simulator.Filter{Merchant: s.merchant}, meter.began, ended)

	name := fmt.Sprintf("%d pending, %d of them with a workflow: ", b.Pending, min(b.Pending, pendingWorkflows))
	b.found(name+"reads a second", float64(len(reads))/watch.Seconds())
	b.found(name+"cores for serve, Temporal and PostgreSQL", (used.total()-used.Harness)/milliseconds(watch))
	b.found(name+"most MB resident in serve", float64(b.stack.API.Memory())/1e6)
	return b.checkPolls(ctx, s, meter.began, due, reads)
}

// checkPolls fails unless the polls were on time, found their transactions, and brought no news.
func (b *bench) checkPolls(ctx context.Context, s *shop, since time.Time, due int, reads []simulator.LoggedRequest) error {
	const midtransPending, lateness = "201", 5 * time.Second
	late, err := b.db.PollsDue(ctx, s.tenant, time.Time{}, time.Now().Add(-lateness))
	if err != nil {
		return err
	}
	if late > 0 || len(reads) < due*9/10 || len(reads) == 0 {
		return fmt.Errorf("the polls fell behind: %d were due, %d were made, and %d are more than %s late", due, len(reads), late, lateness)
	}
	for _, read := range reads {
		if read.Code != midtransPending {
			return fmt.Errorf("the poll of %s found no pending transaction: the gateway's code was %q", read.Reference, read.Code)
		}
	}
	query := fmt.Sprintf("Tenant = %q AND StartTime >= %q", s.tenant, since.UTC().Format(time.RFC3339Nano))
	woken, err := b.temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	if err == nil && woken.GetCount() > 0 {
		err = fmt.Errorf("%d polls started a workflow, although the gateway had no news", woken.GetCount())
	}
	return err
}

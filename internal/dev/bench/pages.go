package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// PagesPart runs alone. Its pending payments would skew the other parts, and what those leave behind would skew it.
const PagesPart = "pages"

const (
	// pageRounds is even, so that each arm goes first equally often.
	pageRounds = 8
	// maxPages is how many event streams one process takes.
	maxPages = 10_000
	// timedPages is how many checkouts are paid, to time their events.
	timedPages = 100
)

// pendingCheckout is a checkout whose payer has a code and has not paid.
type pendingCheckout struct {
	id string
	// path is the page's address at any process.
	path string
}

// pages measures what open checkout pages cost. Both arms have the same pending payments, so only the open pages differ.
// One shop has the pages and the cards, which is the worst case: the pages' process then reads the events of every card.
func (b *bench) pages(ctx context.Context) error {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	b.Progress(fmt.Sprintf("Making %d checkouts with pending payments", b.Pages))
	checkouts := make([]pendingCheckout, b.Pages)
	err = forEach(ctx, len(checkouts), func(i int) (err error) {
		checkouts[i], err = b.newPendingCheckout(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	b.Progress("Measuring: memory for each page")
	if err := b.memoryForPages(ctx, checkouts); err != nil {
		return err
	}
	b.Progress("Measuring: payments with and without open pages")
	if err := b.paymentsBesidePages(ctx, s, checkouts); err != nil {
		return err
	}
	b.Progress("Measuring: from a payment to its page")
	if err := b.configure(s, simulator.Settings{}); err != nil {
		return err
	}
	return b.timePageEvents(ctx, s, checkouts)
}

// newPendingCheckout chooses a virtual account, because a QRIS code could expire before the run ends.
func (b *bench) newPendingCheckout(ctx context.Context, s *shop) (pendingCheckout, error) {
	name := fresh()
	response, err := s.at(b.stack.API).Do(ctx, merchant.NewCheckout(name).Send(name))
	if err != nil {
		return pendingCheckout{}, err
	}
	checkout, err := merchant.Decode[merchant.Checkout](response)
	if err != nil {
		return pendingCheckout{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	payer := merchant.Payer{URL: checkout.URL}
	screen, err := payer.Choose(ctx, merchant.Choice{Option: "virtual_account/bca"})
	if err == nil && screen.Phase != "paying" {
		_, err = payer.Await(ctx, "paying")
	}
	return pendingCheckout{id: checkout.ID, path: strings.TrimPrefix(checkout.URL, b.stack.URL)}, err
}

// memoryForPages uses a new process that does nothing else, because a used one would put the pages in memory that it has freed.
func (b *bench) memoryForPages(ctx context.Context, checkouts []pendingCheckout) (err error) {
	server, err := b.stack.Serve(ctx, nil, "--no-worker")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	before := server.Memory()
	pages, err := openPages(ctx, server, checkouts)
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // The process looks for changes about once a second, and that takes memory too.
	b.found("pages: kB resident in serve for each open page", float64(server.Memory()-before)/1e3/float64(len(checkouts)))
	return pages.close()
}

func (b *bench) paymentsBesidePages(ctx context.Context, s *shop, checkouts []pendingCheckout) error {
	without, with := b.cards("card, no page open", s), b.cards(fmt.Sprintf("card, %d pages open", len(checkouts)), s)
	var idleReloads int64
	with.setUp = func(ctx context.Context) (func() error, error) {
		pages, err := openPages(ctx, b.stack.API, checkouts)
		return func() error {
			idleReloads += pages.idleReloads.Load()
			return pages.close()
		}, err
	}
	length := 10 * time.Second
	if b.Quick {
		length = time.Second
	}
	if _, err := b.alternate(ctx, 1, clients, length/4, without); err != nil {
		return err
	}
	// The pending payments are read most often while they are young. That would count against whichever arm goes first, so the rounds
	// of one client, which leave room for those reads, come before the rounds that fill the machine.
	alone, err := b.alternate(ctx, pageRounds, 1, length/2, without, with)
	if err != nil {
		return err
	}
	busy, err := b.alternate(ctx, pageRounds, clients, length, without, with)
	if err != nil {
		return err
	}
	b.report.Jobs = slices.Concat(b.report.Jobs, busy, alone)
	b.foundOver("pages: share of throughput kept with the pages open", ratios(busy[1], busy[0], rate))
	b.foundOver("pages: median latency of one client, against that with no page open", ratios(alone[1], alone[0], latency))
	b.found("pages: reloads in these rounds that showed nothing new", float64(idleReloads))
	return nil
}

// timePageEvents pays some checkouts while all the pages are open. It times from the payment's updated_at, which is taken just
// before the commit, until the page has had its event and has been fetched again.
func (b *bench) timePageEvents(ctx context.Context, s *shop, checkouts []pendingCheckout) error {
	pages, err := openPages(ctx, b.stack.API, checkouts)
	if err != nil {
		return err
	}
	delays := make([]time.Duration, min(timedPages, len(checkouts)))
	group, groupCtx := errgroup.WithContext(ctx)
	for i := range delays {
		group.Go(func() (err error) {
			delays[i], err = b.payAndTime(groupCtx, s, checkouts[i], pages.all[i])
			return err
		})
		time.Sleep(50 * time.Millisecond) // The payments must fall at every point between two of the process's looks for changes.
	}
	if err := errors.Join(group.Wait(), pages.close()); err != nil {
		return err
	}
	slices.Sort(delays)
	b.found("pages: median ms from a payment's commit until its page shows it", milliseconds(delays[len(delays)/2]))
	b.found("pages: most ms from a payment's commit until its page shows it", milliseconds(delays[len(delays)-1]))
	return nil
}

func (b *bench) payAndTime(ctx context.Context, s *shop, pending pendingCheckout, page *openPage) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	api := s.at(b.stack.API)
	checkout, err := api.Checkout(ctx, pending.id)
	if err != nil {
		return 0, err
	}
	if _, err := b.stack.Simulator.Pay(simulator.Target{Reference: checkout.PaymentID}, simulator.PayOptions{}); err != nil {
		return 0, err
	}
	s.paid.Add(1)
	var shownAt time.Time
	select {
	case shownAt = <-page.paid:
	case <-ctx.Done():
		return 0, fmt.Errorf("the page of %s was not told of its payment: %w", pending.id, ctx.Err())
	}
	var events []merchant.Event
	for err == nil && len(events) == 0 { // The list of events can lag behind the commit.
		time.Sleep(100 * time.Millisecond)
		events, err = api.List[merchant.Event](ctx, "/v1/events?type=payment.succeeded&payment_id="+checkout.PaymentID)
	}
	if err != nil {
		return 0, err
	}
	return shownAt.Sub(events[0].Data.UpdatedAt), nil
}

// forEach calls do for 0 to n-1, as many at a time as there are clients. It starts no more after a failure.
func forEach(ctx context.Context, n int, do func(i int) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

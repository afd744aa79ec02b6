package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/workflows"
)

// offer calls do at a steady rate for a while, however slowly it returns.
func offer(perSecond float64, length time.Duration, do func() error) error {
	var calls sync.WaitGroup
	var failure atomic.Pointer[error]
	began := time.Now()
	for n := 0.0; n < perSecond*length.Seconds(); n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n / perSecond * float64(time.Second)))))
		calls.Go(func() {
			if err := do(); err != nil {
				failure.Store(&err)
			}
		})
	}
	calls.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// overload has one tenant offer three times the peak, while a second pays now
// and then and the gateway calls back.
func (b *bench) overload(ctx context.Context) error {
	const length = 20 * time.Second
	flood, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	transfers, err := b.transfers(ctx)
	if err != nil {
		return err
	}
	var shed atomic.Int64
	var modest sample
	var modestErr error
	var both sync.WaitGroup
	began := time.Now()
	both.Go(func() { modest.latencies, modestErr = repeat(ctx, 1, length, transfers.do) })
	err = offer(3*b.peak, length, func() error {
		response, err := flood.at(b.stack.API).Do(ctx, newCard().Waiting(60))
		switch {
		case err != nil:
			return err
		case response.Status == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
			shed.Add(1)
		case response.Status == http.StatusCreated || response.Status == http.StatusAccepted:
			flood.paid.Add(1)
		default:
			return fmt.Errorf("under overload: HTTP %d: %s", response.Status, response.Body)
		}
		return nil
	})
	both.Wait()
	done := int(flood.paid.Load()) + len(modest.latencies)
	if err = errors.Join(err, modestErr, b.drain(ctx, workflows.OperationWorkflow, began, done)); err != nil {
		return err
	}
	modest.elapsed = time.Since(began)
	b.found("overload: share of the peak that is kept", float64(done)/modest.elapsed.Seconds()/b.peak)
	b.found("overload: share of the flood that is shed", float64(shed.Load())/float64(shed.Load()+flood.paid.Load()))
	b.found("overload: median ms for another tenant's transfer, from creation to its callback showing", modest.figures().MedianMS)
	return nil
}

// hangingGateway times card payments at one gateway, while a quarter of the
// peak goes to another that first answers and then hangs.
func (b *bench) hangingGateway(ctx context.Context) error {
	const length = 15 * time.Second
	other, err := b.newShop(ctx, "xendit", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	b.shops = b.shops[:len(b.shops)-1] // its payments are left unfinished
	var medians [2]float64
	for i := range medians {
		var healthy sample
		var healthyErr error
		var both sync.WaitGroup
		both.Go(func() { healthy.latencies, healthyErr = repeat(ctx, 1, length, b.cards("", b.shops[0]).do) })
		err = offer(b.peak/4, length, func() error {
			_, err := other.at(b.stack.API).Do(ctx, newCard().Waiting(0))
			return err
		})
		both.Wait()
		_, faultErr := b.stack.Simulator.AddFault(simulator.Fault{Kind: simulator.LoseRequest, Call: simulator.CallAny, Merchant: other.merchant, Times: simulator.Always})
		if err = errors.Join(err, healthyErr, faultErr); err != nil {
			return err
		}
		healthy.elapsed = length
		medians[i] = healthy.figures().MedianMS
	}
	b.found("median ms at one gateway while another answers", medians[0])
	b.found("median ms at one gateway while another hangs", medians[1])
	return b.stack.API.Kill() // a clean stop would wait out every hanging call
}

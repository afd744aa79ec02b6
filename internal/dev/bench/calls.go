package bench

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/workflows"
)

// countCalls counts calls to Temporal by the SDK's own metrics. Those are off
// by default, so it does so on processes of its own, and times nothing.
func (b *bench) countCalls(ctx context.Context) error {
	if err := errors.Join(b.stack.API.Stop(), b.baseline.Stop()); err != nil {
		return err
	}
	s := b.shops[0]
	sekali := func(env string) (*devstack.Process, error) { return b.stack.Serve(ctx, []string{env}) }
	baseline := func(env string) (*devstack.Process, error) { return b.stack.ServeDev(ctx, BaselineCommand, env) }
	cards := func(name, workflowType string) func(*devstack.Process) job {
		return func(p *devstack.Process) job { return cardsAt(p, name, workflowType, func() *shop { return s }) }
	}
	return errors.Join(
		b.count(ctx, sekali, cards("a payment", workflows.OperationWorkflow)),
		b.count(ctx, sekali, func(p *devstack.Process) job { return replaysAt(p, s) }),
		b.count(ctx, baseline, cards("a textbook payment", textbookWorkflow)),
		b.stack.API.Start(ctx), b.baseline.Start(ctx),
	)
}

func (b *bench) count(ctx context.Context, start func(env string) (*devstack.Process, error), build func(*devstack.Process) job) error {
	address, err := b.stack.FreeAddress()
	if err != nil {
		return err
	}
	server, err := start("SEKALI_METRICS_LISTEN=" + address)
	if err != nil {
		return err
	}
	j := build(server)
	var before, after float64
	var done sample
	if _, err = b.alternate(ctx, 1, 4, time.Second, j); err == nil {
		before, err = callsMade(ctx, address)
	}
	if err == nil {
		done, err = b.round(ctx, j, 4, 3*time.Second)
	}
	if err == nil {
		after, err = callsMade(ctx, address)
		b.found("Temporal calls for "+j.name, (after-before)/float64(len(done.latencies)))
	}
	return errors.Join(err, server.Stop())
}

var callCounter = regexp.MustCompile(`(?m)^temporal_(?:long_)?request(?:_total)?\{.*\} (\S+)$`)

func callsMade(ctx context.Context, address string) (float64, error) {
	response, err := merchant.Client{URL: "http://" + address}.Do(ctx, merchant.Request{Method: http.MethodGet, Path: "/metrics"})
	if err != nil {
		return 0, err
	}
	var total float64
	for _, counter := range callCounter.FindAllSubmatch(response.Body, -1) {
		value, err := strconv.ParseFloat(string(counter[1]), 64)
		if err != nil {
			return 0, err
		}
		total += value
	}
	if total == 0 {
		return 0, errors.New("the metrics count no calls to Temporal")
	}
	return total, nil
}

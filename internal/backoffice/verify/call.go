package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	callTimeout = 30 * time.Second
	// The pause between two tries doubles from firstPause to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
	// rateLimitWaits is how many times Options.Wait a call may spend behind a rate limit.
	rateLimitWaits = 3
)

// poll calls try until it returns nil or a skip, or until the wait is over. It returns the last error.
// The wait starts again after each rate limit, because a read that was not made says nothing about the gateway.
func (v *verifier) poll(ctx context.Context, wait time.Duration, try func(context.Context) error) error {
	deadline, rateLimitDeadline := time.Now().Add(wait), time.Now().Add(wait+rateLimitWaits*v.Wait)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		startedAt := time.Now()
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		err := try(callCtx)
		cancel()
		switch limited := errors.Is(err, gateway.ErrRateLimited); {
		case err == nil || isSkip(err):
			return err
		case ctx.Err() != nil:
			return errInterrupted
		case limited && startedAt.After(rateLimitDeadline):
			return skip("the rate limit did not end in time: %v", err)
		case limited:
			deadline = time.Now().Add(wait)
		case wait <= 0 || startedAt.After(deadline):
			return err
		default:
			pause = min(pause, max(time.Until(deadline), firstPause))
		}
		select {
		case <-ctx.Done():
			return errInterrupted
		case <-time.After(pause):
		}
	}
}

// send makes one call, and repeats it only while the adapter proves that it did nothing. The error is always a skip.
// An interrupt does not stop a send that has begun, because the clean-up needs its reply.
func (c *channelRun) send(ctx context.Context, p *probe, call gateway.Call) (reply operation.Reply, _ error) {
	err := c.poll(ctx, c.Wait, func(pollCtx context.Context) error {
		if pollCtx.Err() != nil {
			return errInterrupted
		}
		sendCtx, cancel := context.WithTimeout(context.WithoutCancel(pollCtx), callTimeout)
		defer cancel()
		switch reply = c.adapter.Send(sendCtx, call); {
		case reply.Code == operation.InsufficientBalance:
			return skip("the sandbox's balance is too low: %s", reply.Detail)
		case reply.Outcome == operation.NotSent:
			return errors.New(reply.Detail)
		default:
			return nil
		}
	})
	if err != nil {
		return reply, skip("the %s was not sent: %v", call.Kind, err)
	}
	switch creates := call.LaterCall == "" && !call.Kind.Amends(); {
	case reply.Outcome == operation.Unknown && creates:
		p.inDoubt = &call
	case reply.Outcome == operation.Acknowledged && !call.Kind.Amends() && reply.Transaction.ID != "":
		// The reply to a capture or cancel is not believed. Only a read can show that such a call had its effect.
		p.learn(reply.Transaction)
	}
	return reply, nil
}

// sendExpectingSuccess is like send, but returns an error unless the gateway acknowledges the call.
func (c *channelRun) sendExpectingSuccess(ctx context.Context, p *probe, call gateway.Call) error {
	reply, err := c.send(ctx, p, call)
	switch {
	case err != nil:
		return err
	case reply.AccountRefused && call.Kind == c.kind && p == c.probes[0]:
		return c.markNotActivated(reply.Detail)
	case reply.AccountRefused:
		return skip("the account may not make this %s: %s", call.Kind, reply.Detail)
	case reply.Outcome != operation.Acknowledged:
		return fmt.Errorf("the %s got %s", call.Kind, describe(reply))
	}
	p.last, p.lastReply = call, reply
	c.noteCallbackDue(p, call, reply)
	return nil
}

func describe(reply operation.Reply) string {
	return fmt.Sprintf("the outcome %q (%s)", reply.Outcome, reply.Detail)
}

var errNoStatusCall = skip("the gateway has no status call for this")

// read reads the gateway once, and learns what it finds.
func (c *channelRun) read(ctx context.Context, p *probe, query gateway.Query) ([]operation.Transaction, error) {
	found, err := c.adapter.Read(ctx, query)
	switch {
	case errors.Is(err, gateway.ErrNoStatusCall):
		return nil, errNoStatusCall
	case err != nil:
		return nil, fmt.Errorf("the read failed: %w", err)
	}
	for _, t := range found {
		p.learn(t)
	}
	return found, nil
}

// observe returns what the gateway says about a probe now: by a read, or else by the callbacks that it has sent.
func (c *channelRun) observe(ctx context.Context, p *probe) ([]operation.Transaction, error) {
	if c.reportsOnlyByCallback() {
		return c.readCallbacks(ctx, p)
	}
	return c.read(ctx, p, p.queryByID())
}

// awaitChange waits until the gateway shows that a transaction is no longer in one of the given statuses, and returns the transaction.
func (c *channelRun) awaitChange(ctx context.Context, p *probe, id string, from ...operation.Status) (t operation.Transaction, _ error) {
	err := c.poll(ctx, c.Wait, func(ctx context.Context) error {
		found, err := c.observe(ctx, p)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(found, func(t operation.Transaction) bool { return t.ID == id })
		if i < 0 {
			return fmt.Errorf("after %s, the gateway does not show %s", c.Wait, id)
		}
		if t = found[i]; slices.Contains(from, t.Status) {
			return fmt.Errorf("after %s, the gateway still shows %s as %s", c.Wait, id, t.Status)
		}
		return nil
	})
	if err != nil && !isSkip(err) && c.reportsOnlyByCallback() {
		return t, skip("only a callback can show the result, and none came within %s", c.Wait)
	}
	return t, err
}

package simulation

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/store"
)

// This file stands in for the table of polls, and for the loop that finds the due ones. Each poll is made by the real poller.

const (
	// pollLookInterval is the longest time until the loop finds a due poll, and pollRetry is its pause after an error.
	pollLookInterval = time.Second
	pollRetry        = 5 * time.Second
)

// writePoll does what a commit does to an operation's poll.
func (db *database) writePoll(r *row, write store.Write) {
	if write.Op.Journal.StatusChanged {
		r.pollDelay.quietSteps = 0
	}
	if !write.PollAt.Equal(r.pollAt) && (!write.PollAt.IsZero() || write.ByWorkflow) {
		r.pollAt = write.PollAt
		db.world.pollWhenDue(r)
	}
}

func (db *database) DropPoll(_ context.Context, poll store.Poll) error {
	_, err := db.query(func() (struct{}, error) {
		if r := db.find(poll.ID); r.pollAt.Equal(poll.At) {
			r.pollAt = time.Time{}
		}
		return struct{}{}, nil
	})
	return err
}

// pollWhenDue makes the row's poll until a commit has moved it. A frozen process loses the lease, and goes on when it wakes.
func (w *world) pollWhenDue(r *row) {
	due := store.Poll{At: r.pollAt, ID: r.ID, Tenant: r.Tenant}
	if due.At.IsZero() {
		return
	}
	w.After(w.temporal.lengthen(&r.pollDelay, max(due.At.Sub(w.Now()), 0))+w.Random(pollLookInterval), func() {
		for ; r.pollAt.Equal(due.At); w.Sleep(pollRetry) {
			if w.awaitServices(); r.pollAt.Equal(due.At) {
				worker := w.anyProcess()
				w.callOn(&worker.host, 2*gatewayTimeout, func() { _, _ = worker.Poller.Poll(w.ctx, due) })
			}
		}
	})
}

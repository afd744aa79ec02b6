package chaos

import (
	"context"
	"time"
)

const (
	// shortestStall is longer than Sekali waits for a commit.
	shortestStall = 5 * time.Second
	// trafficWait is how long a fault waits for the traffic that it needs.
	trafficWait = 5 * time.Second
)

func makeReadOnly(ctx context.Context, w *world, s strike) error {
	w.postgresUp.Lock()
	defer w.postgresUp.Unlock()
	if err := w.stack.SetReadOnly(ctx, true); err != nil {
		return err
	}
	before := w.unavailable.Load()
	sleep(ctx, s.lasts)
	w.countEffects(readOnly, int(w.unavailable.Load()-before))
	return w.stack.SetReadOnly(ctx, false)
}

// stallDatabase begins with a commit, which then times out and still lands.
func stallDatabase(ctx context.Context, w *world, s strike) error {
	w.postgresUp.Lock()
	defer w.postgresUp.Unlock()
	if w.awaitBatch(ctx, stalled, w.link.StallAtBatch("", shortestStall+s.lasts)) {
		sleep(ctx, shortestStall+s.lasts)
	}
	return nil
}

// silenceConnection leaves a session with its locks, as a host does that vanishes before it commits.
func silenceConnection(ctx context.Context, w *world, _ strike) error {
	w.postgresUp.Lock()
	defer w.postgresUp.Unlock()
	w.awaitBatch(ctx, silenced, w.link.SilenceInBatch(""))
	return nil
}

func (w *world) awaitBatch(ctx context.Context, fault string, caught <-chan struct{}) bool {
	select {
	case <-caught:
		w.countEffects(fault, 1)
		return true
	case <-ctx.Done():
	case <-time.After(trafficWait):
		w.link.SilenceInBatch("no batch holds this text") // This takes the place of the trap.
	}
	return false
}

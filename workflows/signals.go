package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"
)

// signals are the channels that wake the loop, the most demanding last. They
// carry nothing: what happened is in the record, so a burst of them needs one look.
type signals []workflow.ReceiveChannel

func listen(ctx workflow.Context) signals {
	return signals{
		workflow.GetSignalChannel(ctx, CallbackSignal), workflow.GetSignalChannel(ctx, WakeSignal), workflow.GetSignalChannel(ctx, RecheckSignal),
	}
}

// wait sleeps until a signal comes or the plan is due. It returns the name of
// the most demanding signal that came, if any did.
func (s signals) wait(ctx workflow.Context, plan Plan) (string, error) {
	if woken := s.drain(); woken != "" || plan.Wait <= 0 {
		return woken, nil
	}
	timerCtx, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	timer := workflow.NewTimerWithOptions(timerCtx, plan.Wait, workflow.TimerOptions{
		Summary: fmt.Sprintf("It is %s: wait %s for a callback, then %s", plan.Status, plan.Wait.Round(time.Second), plan.Next),
	})
	selector := workflow.NewSelector(ctx).AddFuture(timer, func(workflow.Future) {})
	for _, channel := range s {
		selector.AddReceive(channel, func(workflow.ReceiveChannel, bool) {}) // the signal stays for drain
	}
	selector.Select(ctx)
	return s.drain(), ctx.Err()
}

func (s signals) drain() (woken string) {
	for _, channel := range s {
		for channel.ReceiveAsync(nil) {
			woken = channel.Name()
		}
	}
	return woken
}

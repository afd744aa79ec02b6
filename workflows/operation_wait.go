package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/internal/operation"
)

// event is the reason why the Operation workflow has stopped waiting.
type event int

const (
	outcomeUncertain event = iota
	resendIsSafe
	callbackArrived
	recordChanged
	nextCallDue
	deadlineReached
	recheckRequested
	historyTooLong
	finished
)

// stepsPerRun keeps a history short enough to read and to replay quickly.
const stepsPerRun = 100

// waitForNextEvent shows the operation's state in Temporal UI, and then waits for a signal or for the planned time.
func (r *operationRun) waitForNextEvent(ctx workflow.Context) (event, error) {
	if err := r.showState(ctx); err != nil {
		return 0, err
	}
	signal := r.takeSignals()
	if signal == "" && r.plan.Wait > 0 {
		if err := r.sleep(ctx); err != nil {
			return 0, err
		}
		signal = r.takeSignals()
	}
	r.steps++
	switch {
	case signal == RecheckSignal:
		return recheckRequested, nil
	case signal == "" && r.plan.Next == operation.DoNothing:
		return finished, nil
	case r.steps > stepsPerRun || workflow.GetInfo(ctx).GetContinueAsNewSuggested():
		return historyTooLong, nil
	case signal == CallbackSignal:
		return callbackArrived, nil
	case signal == WakeSignal:
		return recordChanged, nil
	case r.plan.Next == operation.DoSend && r.plan.Status == operation.Uncertain:
		return resendIsSafe, nil
	case r.plan.Next == operation.DoSend:
		return nextCallDue, nil
	case r.plan.Status == operation.Uncertain:
		return outcomeUncertain, nil
	default:
		return deadlineReached, nil
	}
}

// sleep returns when the plan's wait is over or a signal is waiting. It leaves the signal for takeSignals.
func (r *operationRun) sleep(ctx workflow.Context) error {
	timerCtx, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	timer := workflow.NewTimerWithOptions(timerCtx, r.plan.Wait, workflow.TimerOptions{
		Summary: fmt.Sprintf("It is %s: wait %s for a callback, then %s", r.plan.Status, r.plan.Wait.Round(time.Second), r.plan.Next),
	})
	selector := workflow.NewSelector(ctx).AddFuture(timer, func(workflow.Future) {})
	for _, channel := range r.signals {
		selector.AddReceive(channel, func(workflow.ReceiveChannel, bool) {})
	}
	selector.Select(ctx)
	return ctx.Err()
}

// takeSignals empties every signal channel, because one look at the record serves any
// number of signals. It returns the name of the last channel that had a signal.
func (r *operationRun) takeSignals() (name string) {
	for _, channel := range r.signals {
		for channel.ReceiveAsync(nil) {
			name = channel.Name()
		}
	}
	return name
}

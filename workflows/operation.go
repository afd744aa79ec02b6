package workflows

import "go.temporal.io/sdk/workflow"

// Operation drives one payment, capture, cancel, refund or payout until nothing is left to do.
//
// The workflow only keeps time. Each activity loads the operation from PostgreSQL,
// does its step if that is still due, and returns a Plan that names the next step.
// The rules behind the plan are in internal/operation: see plan.go and resend.go.
func Operation(ctx workflow.Context, in Input) (State, error) {
	run := newOperationRun(ctx, in)

	// Send the request. If the gateway times out, the operation becomes uncertain, never failed.
	var err error
	if !in.Resume {
		err = run.send(ctx)
	}

	for err == nil {
		var next event
		if next, err = run.waitForNextEvent(ctx); err != nil {
			break
		}
		switch next {
		case outcomeUncertain:
			// Money may have moved. Ask the gateway before anything is sent again.
			err = run.readStatus(ctx)

		case resendIsSafe:
			// The read did not end the doubt, and resend.go has decided that sending again cannot charge twice.
			err = run.send(ctx)

		case callbackArrived, recordChanged:
			// The signal carries no data, because the change is already in PostgreSQL.
			// If this workflow has closed, workflowclient.Wake starts a follow-up to get the signal.
			err = run.readStatus(ctx)

		case nextCallDue:
			// Nothing is in doubt. The last request never left, or the payment needs a later call, such as a capture.
			err = run.send(ctx)

		case deadlineReached:
			// No callback has come, and the payment has expired or must be read for another reason.
			// Routine polls do not wake the workflow. Package poll makes them, and signals only if there is news.
			err = run.readStatus(ctx)

		case recheckRequested:
			err = run.recheck(ctx)

		case historyTooLong:
			err = run.continueAsNew(ctx)

		case finished:
			return run.plan.State, nil
		}
	}
	return run.plan.State, err
}

package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Running workflows depend on these names.
const (
	// WebhookTaskQueue is separate, so that slow endpoints take no slots from payments.
	WebhookTaskQueue       = "sekali-webhooks"
	WebhookRetriesWorkflow = "WebhookRetries"
	RetryWebhooksActivity  = "RetryWebhooks"
)

const (
	// webhookRoundGap limits the load that one endpoint puts on Temporal, however large its backlog is.
	webhookRoundGap     = 2 * time.Second
	webhookRoundLimit   = time.Minute
	webhookRoundsPerRun = 200
)

// WebhookPlan says whether an endpoint has retries left, and when the next is due.
type WebhookPlan struct {
	More bool          `json:"more"`
	Wait time.Duration `json:"wait,omitempty"`
}

// WebhookRetries retries one endpoint's failed deliveries until none is left.
// WakeSignal says that another has failed.
func WebhookRetries(ctx workflow.Context, endpoint string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: webhookRoundLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 10 * time.Second},
	})
	wake := workflow.GetSignalChannel(ctx, WakeSignal)
	for range webhookRoundsPerRun {
		for wake.ReceiveAsync(nil) {
		}
		var plan WebhookPlan
		if err := workflow.ExecuteActivity(ctx, RetryWebhooksActivity, endpoint).Get(ctx, &plan); err != nil {
			return err
		}
		if !plan.More && wake.Len() == 0 {
			return nil
		}
		if err := workflow.Sleep(ctx, webhookRoundGap); err != nil {
			return err
		}
		if rest := plan.Wait - webhookRoundGap; rest > 0 {
			wake.ReceiveWithTimeout(ctx, rest, nil)
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			break
		}
	}
	// An unread signal loses nothing: the next run starts with a round.
	return workflow.NewContinueAsNewError(ctx, WebhookRetriesWorkflow, endpoint)
}

package activities

import (
	"context"

	"github.com/sekali/sekali/internal/webhook"
	"github.com/sekali/sekali/workflows"
)

// Webhooks has the activity of the WebhookRetries workflow.
type Webhooks struct {
	Sender *webhook.Sender
}

// RetryWebhooks makes one round of an endpoint's due retries.
func (w *Webhooks) RetryWebhooks(ctx context.Context, endpoint string) (workflows.WebhookPlan, error) {
	defer heartbeat(ctx)()
	wait, more, err := w.Sender.Retry(ctx, endpoint)
	return workflows.WebhookPlan{More: more, Wait: wait}, err
}

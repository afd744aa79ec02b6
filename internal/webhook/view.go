package webhook

import (
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// EventTypes lists what an endpoint's filter may name.
func EventTypes() []string {
	types := []string{"order.*", operation.OrderPaidEvent, "payment.disputed", "dispute.*", "dispute.opened", "dispute.won", "dispute.lost"}
	for _, object := range []string{"payment", "refund", "payout"} {
		types = append(types, object+".*", object+".needs_review")
		for _, status := range operation.Statuses() {
			types = append(types, object+"."+string(status))
		}
	}
	return types
}

// Endpoint is an endpoint as users see it.
type Endpoint struct {
	ID         string   `json:"id"`
	URL        string   `json:"url"`
	EventTypes []string `json:"event_types"`
	Status     string   `json:"status"`
	// Secret is shown only in the answer to the request that created or rotated the secret.
	Secret                  string     `json:"secret,omitempty"`
	PreviousSecretExpiresAt *time.Time `json:"previous_secret_expires_at"`
	CreatedAt               time.Time  `json:"created_at"`
}

// NewEndpoint returns a stored endpoint as users see it.
func NewEndpoint(e store.Endpoint) Endpoint {
	status := "disabled"
	if e.Enabled {
		status = "enabled"
	}
	return Endpoint{
		ID: e.ID, URL: e.URL, EventTypes: e.EventTypes, Status: status,
		PreviousSecretExpiresAt: utc(e.PreviousUntil), CreatedAt: e.CreatedAt.UTC(),
	}
}

// Delivery is a delivery as users see it.
type Delivery struct {
	EventID       string                  `json:"event_id"`
	EventType     string                  `json:"event_type"`
	Status        store.DeliveryStatus    `json:"status"`
	Attempts      []store.DeliveryAttempt `json:"attempts"`
	NextAttemptAt *time.Time              `json:"next_attempt_at"`
	CreatedAt     time.Time               `json:"created_at"`
}

// NewDelivery returns a stored delivery as users see it.
func NewDelivery(d store.Delivery) Delivery {
	return Delivery{
		EventID: resource.EventID(d.EventKey), EventType: d.Type,
		Status: d.Status, Attempts: d.Attempts, NextAttemptAt: utc(d.DueAt), CreatedAt: d.QueuedAt.UTC(),
	}
}

func utc(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

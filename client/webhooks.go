package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	endpointsPath = "/v1/webhook_endpoints"
	// maxEventBytes is far above any event, and bounds what a stranger can make us read.
	maxEventBytes = 1 << 20
)

// Verifier checks that webhooks come from Sekali.
type Verifier struct {
	webhook *standardwebhooks.Webhook
}

// NewVerifier takes an endpoint's secret.
func NewVerifier(secret string) (*Verifier, error) {
	webhook, err := standardwebhooks.NewWebhook(strings.TrimSpace(secret))
	if err != nil {
		return nil, fmt.Errorf("sekali: webhook secret: %w", err)
	}
	return &Verifier{webhook}, nil
}

// Verify reads a request's body, and returns its event if the signature is
// right and at most five minutes old. An event can arrive more than once.
func (v *Verifier) Verify(r *http.Request) (Event, error) {
	var event Event
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxEventBytes))
	if err == nil {
		err = v.webhook.Verify(body, r.Header)
	}
	if err == nil {
		err = json.Unmarshal(body, &event)
	}
	if err != nil {
		return Event{}, fmt.Errorf("sekali: webhook: %w", err)
	}
	return event, nil
}

// EndpointParams asks for a webhook endpoint.
type EndpointParams struct {
	URL string `json:"url"`
	// EventTypes holds types such as "order.paid" or "refund.*". Empty means all.
	EventTypes []string `json:"event_types,omitempty"`
}

// Endpoint is an address that gets webhooks.
type Endpoint struct {
	EndpointParams
	ID string `json:"id"`
	// Status is enabled or disabled.
	Status string `json:"status"`
	// Secret is set only by the call that made it.
	Secret                  string     `json:"secret"`
	PreviousSecretExpiresAt *time.Time `json:"previous_secret_expires_at"`
	CreatedAt               time.Time  `json:"created_at"`
}

// CreateEndpoint starts webhooks to an address. Keep the answer's Secret.
func (c *Client) CreateEndpoint(ctx context.Context, key string, params EndpointParams) (Endpoint, error) {
	return c.post[Endpoint](ctx, endpointsPath, key, params)
}

// RotateSecret makes a new secret. The old one also signs until the overlap, of at most a week, has passed.
func (c *Client) RotateSecret(ctx context.Context, key, id string, overlap time.Duration) (Endpoint, error) {
	return c.post[Endpoint](ctx, item(endpointsPath, id)+"/rotate_secret", key, struct {
		Seconds int64 `json:"overlap_seconds"`
	}{int64(overlap / time.Second)})
}

// Endpoints lists the endpoints, newest first.
func (c *Client) Endpoints(ctx context.Context) iter.Seq2[Endpoint, error] {
	return c.list[Endpoint](ctx, endpointsPath, url.Values{})
}

// DeleteEndpoint deletes an endpoint. After a lost reply, [CodeNotFound] can mean that it worked.
func (c *Client) DeleteEndpoint(ctx context.Context, id string) error {
	_, err := c.call[struct{}](ctx, request{method: http.MethodDelete, path: item(endpointsPath, id)})
	return err
}

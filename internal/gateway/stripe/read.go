package stripe

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

const (
	pageSize = "100"
	// maxPages bounds the search among one payment's refunds.
	maxPages = 20
)

var (
	errNoSuchIntent = errors.New("no such PaymentIntent at Stripe")
	errTruncated    = errors.New("the list of refunds is too long to be sure of")
)

// Read goes by an intent's ID where it has one.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	if query.Kind == operation.Refund {
		return c.readRefunds(ctx, query)
	}
	ids := slices.Concat(query.Known, query.Claimed)
	if len(ids) == 0 {
		return c.readNewest(ctx, query.Reference)
	}
	var found []operation.Transaction
	for _, id := range ids {
		o, err := c.fetchIntent(ctx, id)
		// A known intent stays ours if someone edits its metadata in the dashboard.
		if !slices.Contains(query.Known, id) && (errors.Is(err, errNoSuchIntent) || err == nil && o.reference() != query.Reference) {
			continue
		}
		if err != nil {
			return nil, err
		}
		t, err := c.intent(o, "")
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

// fetchIntent expands the charge, which alone shows a dispute.
func (c *client) fetchIntent(ctx context.Context, id string) (object, error) {
	if !wire.Text(id).IsID() {
		return object{}, errNoSuchIntent
	}
	o, err := c.ask[object](ctx, c.get(intentsPath+"/"+id, url.Values{"expand[]": {"latest_charge"}}), "")
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case refused != nil && refused.status == http.StatusNotFound && refused.Code == "resource_missing":
		return object{}, errNoSuchIntent
	case err == nil && string(o.ID) != id:
		return object{}, errOtherID
	default:
		return o, err
	}
}

type page struct {
	Data    []object `json:"data"`
	HasMore bool     `json:"has_more"`
}

// readNewest looks on one page for an intent whose creation went unanswered.
// Stripe's search can lag by an hour, and a miss is harmless: an intent whose
// ID we never learned was never confirmed.
func (c *client) readNewest(ctx context.Context, reference string) ([]operation.Transaction, error) {
	intents, err := c.ask[page](ctx, c.get(intentsPath, url.Values{"limit": {pageSize}}), "")
	if err != nil {
		return nil, err
	}
	var found []operation.Transaction
	for _, o := range intents.Data {
		if t, err := c.intent(o, ""); err == nil && o.reference() == reference {
			found = append(found, t)
		}
	}
	return found, nil
}

// readRefunds looks for our reference among all of the payment's refunds.
func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	var found []operation.Transaction
	filter := url.Values{"payment_intent": {query.Target.ID}, "limit": {pageSize}}
	for range maxPages {
		refunds, err := c.ask[page](ctx, c.get(refundsPath, filter), "")
		if err != nil {
			return nil, err
		}
		if refunds.Data == nil {
			return nil, errUnusable
		}
		for _, o := range refunds.Data {
			filter.Set("starting_after", string(o.ID))
			if o.reference() != query.Reference && !slices.Contains(query.Known, string(o.ID)) {
				continue
			}
			t, err := c.refund(o)
			if err != nil {
				return nil, err
			}
			found = append(found, t)
		}
		if !refunds.HasMore {
			return found, nil
		}
	}
	return nil, errTruncated
}

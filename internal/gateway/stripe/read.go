package stripe

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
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
	ids := slices.Concat(query.KnownIDs, query.HintedIDs)
	if len(ids) == 0 {
		return c.readByReference(ctx, query.Reference)
	}
	var found []operation.Transaction
	for _, id := range ids {
		o, err := c.fetchIntent(ctx, id)
		// A known intent stays ours if someone edits its metadata in the dashboard.
		claimed := !slices.Contains(query.KnownIDs, id)
		if claimed && (errors.Is(err, errNoSuchIntent) || err == nil && o.reference() != query.Reference) {
			continue
		}
		if claimed && err != nil && slices.ContainsFunc(found, isPaid) {
			continue // A mere claim must not hide a payment.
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

func isPaid(t operation.Transaction) bool { return t.Status == operation.Succeeded }

// fetchIntent expands the charge, which alone shows a dispute.
func (c *client) fetchIntent(ctx context.Context, id string) (object, error) {
	if !wire.Text(id).IsID() {
		return object{}, errNoSuchIntent
	}
	o, err := c.ask[object](ctx, c.get(intentsPath+"/"+id, url.Values{"expand[]": {"latest_charge"}}), "")
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case refused != nil && refused.Status == http.StatusNotFound && refused.Name == "resource_missing":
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

// list takes a reply with no data as unreadable, and never as "not found".
func (c *client) list(ctx context.Context, path string, filter url.Values) (page, error) {
	p, err := c.ask[page](ctx, c.get(path, filter), "")
	if err == nil && p.Data == nil {
		return page{}, errUnusable
	}
	return p, err
}

// readByReference finds an intent whose ID is not known: its creation went
// unanswered, or its record was lost in a restore. The list has the newest
// intents at once. The search has the older ones, but can lag.
func (c *client) readByReference(ctx context.Context, reference string) ([]operation.Transaction, error) {
	filter := url.Values{"limit": {pageSize}, "expand[]": {"data.latest_charge"}}
	intents, err := c.list(ctx, intentsPath, filter)
	other := func(o object) bool { return o.reference() != reference }
	if intents.Data = slices.DeleteFunc(intents.Data, other); len(intents.Data) == 0 && intents.HasMore {
		filter.Set("query", "metadata['ref']:'"+reference+"'")
		intents, err = c.list(ctx, intentsPath+"/search", filter)
		if refused, ok := errors.AsType[*refusal](err); ok && refused.Status == http.StatusBadRequest {
			return nil, nil // Accounts in India have no search.
		}
	}
	if err != nil {
		return nil, err
	}
	var found []operation.Transaction
	for _, o := range slices.DeleteFunc(intents.Data, other) {
		t, err := c.intent(o, "")
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

// readRefunds looks for our reference among all of the payment's refunds.
func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	var found []operation.Transaction
	filter := url.Values{"payment_intent": {query.Target.ID}, "limit": {pageSize}}
	for range maxPages {
		refunds, err := c.list(ctx, refundsPath, filter)
		if err != nil {
			return nil, err
		}
		for _, o := range refunds.Data {
			filter.Set("starting_after", string(o.ID))
			if o.reference() != query.Reference && !slices.Contains(query.KnownIDs, string(o.ID)) {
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

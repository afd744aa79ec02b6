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

// Read fetches intents by ID. If the query has no ID, it looks for the reference.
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
		// Check the reference only for a hinted ID. A known intent stays ours even if someone edits its metadata in the dashboard.
		hinted := !slices.Contains(query.KnownIDs, id)
		if hinted && (errors.Is(err, errNoSuchIntent) || err == nil && o.reference() != query.Reference) {
			continue
		}
		if hinted && err != nil && slices.ContainsFunc(found, isPaid) {
			continue // A failed read of a hinted ID must not hide a paid intent.
		}
		if err != nil {
			return nil, err
		}
		t, err := c.intentTransaction(o, "")
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

func isPaid(t operation.Transaction) bool { return t.Status == operation.Succeeded }

// fetchIntent also asks for the intent's charge, because only the charge shows a dispute.
func (c *client) fetchIntent(ctx context.Context, id string) (object, error) {
	if !wire.Text(id).IsID() {
		return object{}, errNoSuchIntent
	}
	o, err := c.roundTrip[object](ctx, c.get(intentsPath+"/"+id, url.Values{"expand[]": {"latest_charge"}}), "")
	rejected, _ := errors.AsType[*rejection](err)
	switch {
	case rejected != nil && rejected.Status == http.StatusNotFound && rejected.Name == "resource_missing":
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

// list treats a reply without the field data as unreadable, and never as "not found".
func (c *client) list(ctx context.Context, path string, filter url.Values) (page, error) {
	p, err := c.roundTrip[page](ctx, c.get(path, filter), "")
	if err == nil && p.Data == nil {
		return page{}, errUnusable
	}
	return p, err
}

// readByReference finds an intent whose ID is unknown, because the reply to its creation was lost or a restore lost its record.
// Stripe's list shows the newest intents at once. Stripe's search covers older intents, but can be out of date.
func (c *client) readByReference(ctx context.Context, reference string) ([]operation.Transaction, error) {
	filter := url.Values{"limit": {pageSize}, "expand[]": {"data.latest_charge"}}
	intents, err := c.list(ctx, intentsPath, filter)
	hasOtherReference := func(o object) bool { return o.reference() != reference }
	if intents.Data = slices.DeleteFunc(intents.Data, hasOtherReference); len(intents.Data) == 0 && intents.HasMore {
		filter.Set("query", "metadata['ref']:'"+reference+"'")
		intents, err = c.list(ctx, intentsPath+"/search", filter)
		if rejected, ok := errors.AsType[*rejection](err); ok && rejected.Status == http.StatusBadRequest {
			return nil, nil // Accounts in India have no search.
		}
	}
	if err != nil {
		return nil, err
	}
	var found []operation.Transaction
	for _, o := range slices.DeleteFunc(intents.Data, hasOtherReference) {
		t, err := c.intentTransaction(o, "")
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
			t, err := c.refundTransaction(o)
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

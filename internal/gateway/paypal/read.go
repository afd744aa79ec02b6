package paypal

import (
	"context"
	"errors"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Read finds an order only by its ID, since orders cannot be listed. With no ID
// it must not say "not found": after a restore, a paid order may have none.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	collection, read := ordersPath, func(o object) (operation.Transaction, error) { return o.order(query.Details.Method, c.now()) }
	ids := slices.Concat(query.KnownIDs, query.HintedIDs)
	if query.Kind == operation.Refund {
		if len(query.KnownIDs) == 0 {
			listed, err := c.listedRefunds(ctx, query)
			if err != nil {
				return nil, err
			}
			ids = slices.Compact(append(listed, ids...))
		}
		collection, read = refundsPath, object.refund
	} else if len(ids) == 0 {
		return nil, gateway.ErrNoStatusCall
	}
	var found []operation.Transaction
	for _, id := range ids {
		o, err := c.fetch(ctx, collection, id)
		if errors.Is(err, errNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(query.KnownIDs, id) && string(o.unit().CustomID) != query.Reference && !o.refunds(query.Reference) {
			continue
		}
		t, err := read(o)
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

// listedRefunds looks for a refund's reference in its payment's order. If
// PayPal no longer has the order, a resend under the same key finds the refund.
func (c *client) listedRefunds(ctx context.Context, query gateway.Query) ([]string, error) {
	o, err := c.fetch(ctx, ordersPath, query.Target.ID)
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	var ids []string
	for _, refund := range o.unit().Payments.Refunds {
		if refund.refunds(query.Reference) {
			ids = append(ids, string(refund.ID))
		}
	}
	return ids, nil
}

// refunds reports whether a refund was made under the reference.
func (o object) refunds(reference string) bool {
	return string(o.CustomID) == reference || string(o.InvoiceID) == invoiceID(reference)
}

func (c *client) readOrder(ctx context.Context, id string, method operation.Method) (operation.Transaction, error) {
	o, err := c.fetch(ctx, ordersPath, id)
	if err != nil {
		return operation.Transaction{}, err
	}
	return o.order(method, c.now())
}

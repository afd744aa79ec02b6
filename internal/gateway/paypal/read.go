package paypal

import (
	"context"
	"errors"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Read finds an order only by its ID, because PayPal cannot list orders.
// Without an ID, Read must not say "not found": after a database restore, Sekali may lack the ID of a paid order.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	collection, read := ordersPath, func(o object) (operation.Transaction, error) {
		t, err := o.orderTransaction(query.Details.Method, c.now())
		// A capture that PayPal holds for a dispute shows as pending.
		if query.WantReturns && (t.Status == operation.Succeeded || t.Disputed) {
			t = c.withReturns(ctx, t, o.unit())
		}
		return t, err
	}
	ids := slices.Concat(query.KnownIDs, query.HintedIDs)
	if query.Kind == operation.Refund {
		if len(query.KnownIDs) == 0 {
			listed, err := c.listedRefunds(ctx, query)
			if err != nil {
				return nil, err
			}
			ids = slices.Compact(append(listed, ids...))
		}
		collection, read = refundsPath, object.refundTransaction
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
		if !slices.Contains(query.KnownIDs, id) && string(o.unit().CustomID) != query.Reference && !o.isRefundFor(query.Reference) {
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

// listedRefunds returns the IDs of the refunds that the payment's order lists under the refund's reference.
// If PayPal no longer has the order, a resend under the same key finds the refund.
func (c *client) listedRefunds(ctx context.Context, query gateway.Query) ([]string, error) {
	o, err := c.fetch(ctx, ordersPath, query.Target.ID)
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	var ids []string
	for _, refund := range o.unit().Payments.Refunds {
		if refund.isRefundFor(query.Reference) {
			ids = append(ids, string(refund.ID))
		}
	}
	return ids, nil
}

// isRefundFor reports whether a refund was made under the reference.
func (o object) isRefundFor(reference string) bool {
	return string(o.CustomID) == reference || string(o.InvoiceID) == invoiceID(reference)
}

func (c *client) readOrder(ctx context.Context, id string, method operation.Method) (operation.Transaction, error) {
	o, err := c.fetch(ctx, ordersPath, id)
	if err != nil {
		return operation.Transaction{}, err
	}
	return o.orderTransaction(method, c.now())
}

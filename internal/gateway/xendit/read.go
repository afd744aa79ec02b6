package xendit

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Read returns what Xendit holds under the reference.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	switch query.Kind {
	case operation.Refund:
		return c.readRefunds(ctx, query)
	case operation.Payout:
		return c.readPayouts(ctx, query)
	default:
		return c.readCharges(ctx, query)
	}
}

func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	payment, err := c.paymentOf(ctx, query.Target)
	if err != nil {
		return nil, err
	}
	refunds, err := c.list(ctx, refundsPath+"?payment_id="+url.QueryEscape(payment), query.Reference)
	if err != nil {
		return nil, err
	}
	return wholeEach(refunds, object.refund)
}

func (c *client) readPayouts(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	listed, unlisted := c.listByReference(ctx, payoutsPath, query.Reference)
	payouts, err := c.withNamed(ctx, listed, payoutsPath, query)
	if err != nil || len(payouts) == 0 {
		return nil, cmp.Or(err, unlisted)
	}
	return wholeEach(payouts, func(o object) operation.Transaction { return o.payoutTo(query.Details.Destination) })
}

// readCharges joins three views, since none is enough. A request does not show
// a capture or a late payment, a payment is found only by an ID that a lost
// callback withholds, and the account's transactions show only what was paid.
func (c *client) readCharges(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	// The list is undocumented. Without it, only "not found" cannot be said.
	listed, unlisted := c.listByReference(ctx, requestsPath, query.Reference)
	requests, err := c.withNamed(ctx, listed, requestsPath, query)
	if err != nil {
		return nil, err
	}
	found, err := wholeEach(requests, func(o object) operation.Transaction { return o.payable(query.Details.Method) })
	if err != nil {
		return nil, err
	}
	booked, unbooked := c.booked(ctx, query.Reference, found)
	ids := slices.Clone(query.Handles)
	for _, o := range slices.Concat(requests, booked) {
		ids = append(ids, cmp.Or(o.handle(), string(o.ProductID)))
	}
	payments, err := c.fetchEach(ctx, paymentsPath, ids, query.Reference)
	if err != nil {
		return nil, err
	}
	if found, err = withPayments(found, payments); err != nil {
		return nil, err
	}
	if unbooked != nil && !slices.ContainsFunc(found, paid) {
		return nil, unbooked
	}
	if len(found) == 0 {
		return nil, unlisted
	}
	markTakenBack(found, booked)
	return found, nil
}

func paid(t operation.Transaction) bool { return t.Status == operation.Succeeded }

// booked lists the account's transactions under the reference, unless every
// request is still open. A key that may not read them leaves it to callbacks.
func (c *client) booked(ctx context.Context, reference string, found []operation.Transaction) ([]object, error) {
	ended := func(t operation.Transaction) bool { return !t.Status.Open() }
	if len(found) > 0 && !slices.ContainsFunc(found, ended) {
		return nil, nil
	}
	booked, err := c.listByReference(ctx, "/transactions", reference)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusForbidden {
		return nil, nil
	}
	return booked, err
}

// withPayments lets a payment speak for its request where money is concerned.
// A failed payment says nothing about a request that can still be paid.
func withPayments(found []operation.Transaction, payments []object) ([]operation.Transaction, error) {
	paidBefore := map[string]bool{}
	for _, payment := range payments {
		t, err := whole(payment.charge())
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(found, func(request operation.Transaction) bool { return request.ID == t.ID })
		holds := t.Status == operation.Authorized
		switch {
		case i < 0 && (paid(t) || holds):
			found = append(found, t)
		case i < 0:
		case paid(t) && paidBefore[t.ID]:
			found[i].Doubted = true // one request was paid twice
		case paid(t), holds && !paid(found[i]):
			found[i] = t
		case t.Status.Unpaid() && found[i].Status == operation.Authorized && cmp.Or(found[i].Handle, payment.handle()) == payment.handle():
			// AUTHORIZED is final for the request, whatever becomes of the hold.
			found[i] = t
		}
		paidBefore[t.ID] = paidBefore[t.ID] || paid(t)
	}
	return found, nil
}

// markTakenBack applies reversals and chargebacks, which no other call shows.
func markTakenBack(found []operation.Transaction, booked []object) {
	for i, t := range found {
		for _, line := range booked {
			if !paid(t) || string(line.ProductID) != t.Handle {
				continue
			}
			if line.Type == "PAYMENT" && line.Status == "REVERSED" {
				found[i].Status = operation.Reversed
			}
			found[i].Disputed = found[i].Disputed || line.Type == "CHARGEBACK"
		}
	}
}

// paymentOf returns the ID of the target's payment, which a request need not have named.
func (c *client) paymentOf(ctx context.Context, target operation.Target) (string, error) {
	if target.Handle != "" {
		return target.Handle, nil
	}
	found, err := c.readCharges(ctx, gateway.Query{Reference: target.Reference, Known: []string{target.ID}})
	for _, t := range found {
		if t.ID == target.ID && t.Handle != "" {
			return t.Handle, nil
		}
	}
	return "", cmp.Or(err, errors.New("the payment's ID is not yet known at Xendit"))
}

func wholeEach(objects []object, read func(object) operation.Transaction) ([]operation.Transaction, error) {
	var found []operation.Transaction
	for _, o := range objects {
		t, err := whole(read(o))
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

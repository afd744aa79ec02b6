package xendit

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// Read returns what Xendit holds under the reference.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	var r reading
	switch query.Kind {
	case operation.Refund:
		r = c.readRefunds(ctx, query)
	case operation.Payout:
		r, _ = c.readCollection(ctx, payoutsPath, query, func(o object) operation.Transaction { return o.payoutTo(query.Details.Destination) })
	default:
		r = c.readCharges(ctx, query)
	}
	return r.result()
}

// reading is what several look-ups have found, and which of them failed.
type reading struct {
	found []operation.Transaction
	// counted lists the charges whose amount is what was paid. A request shows only what was asked.
	counted []string
	// hidesMoney is a failed look-up that could have shown what was found to be paid after all.
	hidesMoney error
	// hidesOthers is a failed look-up that could only have found more transactions.
	hidesOthers error
}

// result lets no failed look-up hide money that was found, and lets none pass for "not found".
func (r reading) result() ([]operation.Transaction, error) {
	moved := func(t operation.Transaction) bool { return paid(t) || t.Status == operation.Reversed }
	switch {
	case len(r.found) == 0:
		return nil, cmp.Or(r.hidesMoney, r.hidesOthers)
	case r.hidesMoney != nil && !slices.ContainsFunc(r.found, moved):
		return nil, r.hidesMoney
	default:
		return r.found, nil
	}
}

func paid(t operation.Transaction) bool { return t.Status == operation.Succeeded }

func (r reading) indexOf(id string) int {
	return slices.IndexFunc(r.found, func(t operation.Transaction) bool { return t.ID == id })
}

// add keeps a transaction, or says why it is not whole.
func (r *reading) add(t operation.Transaction) error {
	t, err := whole(t)
	if err == nil {
		r.found = append(r.found, t)
	}
	return err
}

// readCollection fetches the IDs that the query names, and adds what the list
// of the reference shows. A list can lag, so the fetched copy wins.
func (c *client) readCollection(
	ctx context.Context, collection string, query gateway.Query, read func(object) operation.Transaction,
) (r reading, objects []object) {
	listed, unlisted := c.listByReference(ctx, collection, query.Reference)
	ids := slices.Concat(query.KnownIDs, query.HintedIDs)
	for i, o := range listed {
		listed[i].RequestID = wire.Text(o.idIn(collection))
		if _, err := whole(read(listed[i])); err != nil {
			ids = append(ids, o.idIn(collection)) // only the reply by ID has a documented shape
		}
	}
	objects, r.hidesMoney = c.fetchEach(ctx, collection, ids, query)
	for _, o := range objects {
		r.hidesMoney = cmp.Or(r.add(read(o)), r.hidesMoney)
	}
	r.hidesOthers = unlisted
	for _, o := range listed {
		if r.indexOf(o.idIn(collection)) < 0 {
			r.hidesOthers = cmp.Or(r.add(read(o)), r.hidesOthers)
		}
	}
	return r, append(objects, listed...)
}

func (c *client) readRefunds(ctx context.Context, query gateway.Query) (r reading) {
	payment, err := c.paymentOf(ctx, query.Target)
	if err != nil {
		return reading{hidesMoney: err}
	}
	p, err := c.list(ctx, refundsPath+"?payment_id="+url.QueryEscape(payment))
	refunds, truncated := p.under(query.Reference)
	r.hidesOthers = cmp.Or(err, truncated)
	for _, o := range refunds {
		r.hidesMoney = cmp.Or(r.add(o.refund()), r.hidesMoney)
	}
	return r
}

// readCharges joins four views, since none is enough. A request does not show a
// capture or a late payment, and a payment is found only by an ID that a lost
// callback withholds. The account's transactions and disputes concern only what was paid.
func (c *client) readCharges(ctx context.Context, query gateway.Query) reading {
	r, requests := c.readCollection(ctx, requestsPath, query, func(o object) operation.Transaction { return o.payable(query.Details.Method) })
	handles := slices.Clone(query.Handles)
	for _, o := range requests {
		handles = append(handles, o.handle())
	}
	unfetched := c.addPayments(ctx, &r, handles, query)
	if len(r.found) == 0 || slices.ContainsFunc(r.found, func(t operation.Transaction) bool { return !t.Status.Open() }) {
		c.addBooked(ctx, &r, handles, query)
	}
	if transient(unfetched) {
		// A payer can transfer another amount, and the next read will show it.
		r.found = slices.DeleteFunc(r.found, func(t operation.Transaction) bool { return paid(t) && !slices.Contains(r.counted, t.ID) })
	}
	for i, t := range r.found {
		if paid(t) && !t.Disputed && channelOf(query.Details.Method).disputable() {
			r.found[i].Disputed = c.disputed(ctx, t.Handle)
		}
	}
	return r
}

// addPayments lets a payment speak for its request where money is concerned.
// A failed payment says nothing about a request that can still be paid.
func (c *client) addPayments(ctx context.Context, r *reading, ids []string, query gateway.Query) (unfetched error) {
	payments, unfetched := c.fetchEach(ctx, paymentsPath, ids, query)
	r.hidesMoney = cmp.Or(r.hidesMoney, unfetched)
	for _, payment := range payments {
		t, err := whole(payment.charge())
		r.hidesMoney = cmp.Or(r.hidesMoney, err)
		i, holds := r.indexOf(t.ID), t.Status == operation.Authorized
		switch {
		case i < 0 && (paid(t) || holds):
			r.found = append(r.found, t)
		case i < 0:
		case paid(t) && slices.Contains(r.counted, t.ID):
			r.found[i].GatewayUnsure = true // one request was paid twice
		case paid(t), holds && !paid(r.found[i]):
			r.found[i] = t
		case t.Status.Unpaid() && r.found[i].Status == operation.Authorized && cmp.Or(r.found[i].Handle, payment.handle()) == payment.handle():
			// AUTHORIZED is final for the request, whatever becomes of the hold.
			r.found[i] = t
		}
		if paid(t) {
			r.counted = append(r.counted, t.ID)
		}
	}
	return unfetched
}

// disputed reports whether Xendit lists a dispute of the payment. A list that
// fails, as it does for an account without access, loses no dispute: the
// callback's claim waits for a read that confirms it, or else goes to review.
func (c *client) disputed(ctx context.Context, payment string) bool {
	if payment == "" {
		return false
	}
	p, _ := c.list(ctx, disputesPath+"?payment_id="+url.QueryEscape(payment))
	return slices.ContainsFunc(p.Data, func(dispute object) bool { return string(dispute.PaymentID) == payment })
}

// paymentOf returns the ID of the target's payment, which a request need not have named.
func (c *client) paymentOf(ctx context.Context, target operation.Target) (string, error) {
	if target.Handle != "" {
		return target.Handle, nil
	}
	found, err := c.readCharges(ctx, gateway.Query{Reference: target.Reference, KnownIDs: []string{target.ID}}).result()
	for _, t := range found {
		if t.ID == target.ID && t.Handle != "" {
			return t.Handle, nil
		}
	}
	return "", cmp.Or(err, errors.New("the payment's ID is not yet known at Xendit"))
}

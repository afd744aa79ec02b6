package client

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"
	"time"
)

// Filter narrows a list of payments, refunds or payouts. A zero field matches everything.
type Filter struct {
	// OrderID is for payments, PaymentID for refunds and Reference for payouts.
	OrderID, PaymentID, Reference string
	Status                        Status
	NeedsReview                   *bool
	// "After" includes the instant, and "before" does not.
	CreatedAfter, CreatedBefore, PaidAfter, PaidBefore time.Time
}

func (f Filter) query() url.Values {
	values := map[string]string{"order_id": f.OrderID, "payment_id": f.PaymentID, "reference": f.Reference, "status": string(f.Status)}
	if f.NeedsReview != nil {
		values["needs_review"] = strconv.FormatBool(*f.NeedsReview)
	}
	for name, at := range map[string]time.Time{
		"created_after": f.CreatedAfter, "created_before": f.CreatedBefore, "paid_after": f.PaidAfter, "paid_before": f.PaidBefore,
	} {
		values[name] = timeParam(at)
	}
	return queryOf(values)
}

func timeParam(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339Nano)
}

func queryOf(values map[string]string) url.Values {
	query := url.Values{}
	for name, value := range values {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// Payments lists payments, newest first. Like every list, it fetches pages as they are needed and ends after an error.
func (c *Client) Payments(ctx context.Context, filter Filter) iter.Seq2[Payment, error] {
	return c.list[Payment](ctx, paymentsPath, filter.query())
}

// Refunds lists refunds, newest first.
func (c *Client) Refunds(ctx context.Context, filter Filter) iter.Seq2[Refund, error] {
	return c.list[Refund](ctx, refundsPath, filter.query())
}

// Payouts lists payouts, newest first.
func (c *Client) Payouts(ctx context.Context, filter Filter) iter.Seq2[Payout, error] {
	return c.list[Payout](ctx, payoutsPath, filter.query())
}

type page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"next_cursor"`
}

func (c *Client) list[T any](ctx context.Context, path string, first url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for query := maps.Clone(first); ; {
			got, err := c.get[page[T]](ctx, path, query)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, object := range got.Data {
				if !yield(object, nil) {
					return
				}
			}
			if got.NextCursor == "" {
				return
			}
			query.Set("cursor", got.NextCursor)
		}
	}
}

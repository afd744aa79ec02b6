package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/backoffice/timeline"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// operationPage is the content of the page about one payment, refund or payout.
type operationPage struct {
	Case reviewCase
	Op   *operation.Operation
	// Shown is what the payer was asked to do.
	Shown operation.NextAction
	// Refunds lists this payment's refunds. Others lists the other operations that have the same order.
	Refunds, Others []row
	Entries         []store.StoredEntry
	Timeline        []timeline.Entry
	TemporalURL     string
}

func (c console) operation(w http.ResponseWriter, r *http.Request, f frame) error {
	ctx := r.Context()
	op, err := c.Reviews.Find(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	s := operationPage{Case: f.newCase(r, review.ItemOf(op)), Op: op, Shown: op.NextAction(), TemporalURL: c.temporalURL(op)}
	if s.Timeline, err = c.Timelines.List(ctx, op); err != nil {
		return err
	}
	if s.Shown.Type == "" {
		if s.Shown, err = c.Store.LastPayerAction(ctx, op.ID); err != nil {
			return err
		}
	}
	if s.Entries, err = c.entriesOf(ctx, op); err != nil {
		return err
	}
	sameOrder, err := c.Store.Search(ctx, store.SearchQuery{Tenant: op.Tenant, Order: op.OrderID, Limit: review.MaxLimit})
	if err != nil {
		return err
	}
	for _, other := range f.rows(sameOrder) {
		if other.PaymentID == op.ID {
			s.Refunds = append(s.Refunds, other)
		} else if other.ID != op.ID {
			s.Others = append(s.Others, other)
		}
	}
	f.Title = string(op.ID)
	return render(w, "operation.html", f, s)
}

// entriesOf lists the ledger entries of a payment, refund or payout, oldest first. A payment's include those of its refunds.
func (c console) entriesOf(ctx context.Context, op *operation.Operation) ([]store.StoredEntry, error) {
	filter := store.EntryFilter{PaymentID: string(cmp.Or(op.PaymentID, op.ID))}
	if op.Kind == operation.Payout {
		filter = store.EntryFilter{PayoutID: string(op.ID)}
	}
	entries, err := c.Store.LedgerEntries(ctx, op.Tenant, filter, "", review.MaxLimit)
	slices.Reverse(entries)
	return slices.DeleteFunc(entries, func(e store.StoredEntry) bool { return op.Kind == operation.Refund && e.ObjectID != string(op.ID) }), err
}

// temporalURL returns the page of Temporal UI that lists an operation's first workflow and any follow-ups.
func (c console) temporalURL(op *operation.Operation) string {
	if c.Config.TemporalUIURL == "" {
		return ""
	}
	query := fmt.Sprintf("WorkflowId STARTS_WITH %q", workflows.Ref{Tenant: op.Tenant, ID: op.ID}.WorkflowID())
	return strings.TrimRight(c.Config.TemporalUIURL, "/") + "/namespaces/" + url.PathEscape(c.Config.TemporalNamespace) +
		"/workflows?query=" + url.QueryEscape(query)
}

// Package review lets operators list the review queue, search for operations, read the gateway again and record decisions. It works
// across all tenants.
package review

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/restorecheck"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// MaxLimit is the largest number of items in one page of the queue.
const MaxLimit = 1000

// Service serves operators, on the command line and in the console.
type Service struct {
	Store     *store.Store
	Committer *commit.Committer
	Refresher *refresh.Refresher
	Restores  *restorecheck.Detector
}

// CallbackObject is the Item.Object of callbacks about a reference that Sekali does not know.
const CallbackObject = "callback"

// Item is a line of the queue or of a search.
type Item struct {
	ID string `json:"id"`
	// Object is payment, refund, payout or callback.
	Object string `json:"object"`
	Tenant string `json:"tenant"`
	// For a callback, Status is the status as the gateway wrote it.
	Status string `json:"status"`
	// Reasons lists the reasons of the item's open reviews, and Reason is the most serious of them.
	Reason  operation.Reason   `json:"reason,omitempty"`
	Reasons []operation.Reason `json:"reasons,omitempty"`
	// Outcomes lists the outcomes that an operator may choose. Seen is the value to pass as operation.Decision.Seen.
	Outcomes []operation.Status `json:"outcomes,omitempty"`
	Seen     int64              `json:"-"`
	Related  operation.ID       `json:"related_payment_id,omitempty"`
	// For a payout, OrderID is the payout's reference. For a callback, it is the unknown reference.
	OrderID       string         `json:"order_id"`
	Amount        string         `json:"amount,omitempty"`
	Currency      money.Currency `json:"currency,omitempty"`
	Gateway       string         `json:"gateway"`
	TransactionID string         `json:"transaction_id,omitempty"`
	// OpenAmendment is the payment's capture or cancel whose status is not definite yet.
	OpenAmendment operation.Amendment `json:"open_change,omitzero"`
	CreatedAt     time.Time           `json:"created_at"`
}

// ItemOf describes a payment, refund or payout.
func ItemOf(op *operation.Operation) Item {
	return Item{
		ID: string(op.ID), Object: op.Kind.Object(), Tenant: op.Tenant, Status: string(op.Status),
		Reason: op.Reviews.MostSerious().Reason, Reasons: op.Reviews.OpenReasons(), Related: op.Reviews.MostSerious().Related, Outcomes: op.AllowedDecisions(), Seen: op.Version,
		OrderID: op.OrderID,
		Amount:  op.Amount.Decimal(), Currency: op.Amount.Currency, Gateway: op.MainRoute().Provider,
		TransactionID: op.Main.ID, OpenAmendment: openAmendment(op), CreatedAt: op.CreatedAt.UTC(),
	}
}

func openAmendment(op *operation.Operation) operation.Amendment {
	if !op.Amendment.Open() {
		return operation.Amendment{}
	}
	return op.Amendment
}

func callbackItem(u store.UnknownReference) Item {
	return Item{
		ID: u.ID, Object: CallbackObject, Tenant: u.Tenant, Status: u.Label, Reason: operation.UnknownReference,
		Reasons: []operation.Reason{operation.UnknownReference}, Outcomes: []operation.Status{Dismissed}, Seen: u.Reports,
		OrderID: u.Reference, Gateway: u.Provider, TransactionID: u.TransactionID, CreatedAt: u.At.UTC(),
	}
}

// Page is a part of the queue, in the API's list form.
type Page struct {
	Data       []Item  `json:"data"`
	NextCursor *string `json:"next_cursor"`
}

// List returns the review queue, oldest first. An empty tenant means all tenants. A cursor stays valid after its item is resolved.
func (s Service) List(ctx context.Context, tenant, cursor string, limit int) (Page, error) {
	if limit < 1 || limit > MaxLimit {
		return Page{}, problem.Invalid("limit", "must be from 1 to %d", MaxLimit)
	}
	after, err := parseCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	ops, err := s.Store.InReview(ctx, tenant, after, limit+1)
	if err != nil {
		return Page{}, err
	}
	unknowns, err := s.Store.UnknownReferences(ctx, tenant, after, limit+1)
	if err != nil {
		return Page{}, err
	}
	items := []Item{}
	for _, op := range ops {
		items = append(items, ItemOf(op))
	}
	for _, unknown := range unknowns {
		items = append(items, callbackItem(unknown))
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	if len(items) <= limit {
		return Page{Data: items}, nil
	}
	last := items[limit-1]
	return Page{Data: items[:limit], NextCursor: new(strconv.FormatInt(last.CreatedAt.UnixMicro(), 10) + "-" + last.ID)}, nil
}

var cursorForm = regexp.MustCompile(`^([0-9]{1,17})-([a-z0-9_]{30})$`)

func parseCursor(cursor string) (store.Position, error) {
	if cursor == "" {
		return store.Position{}, nil
	}
	parts := cursorForm.FindStringSubmatch(cursor)
	if parts == nil {
		return store.Position{}, problem.Invalid("cursor", "must be a next_cursor from this list")
	}
	micros, err := strconv.ParseInt(parts[1], 10, 64)
	return store.Position{At: time.UnixMicro(micros), ID: parts[2]}, err
}

// parseID returns the ID in a pasted operation ID or gateway reference. It returns "" for any other text.
func parseID(text string) operation.ID {
	text = strings.ToLower(strings.TrimSpace(text))
	if id := operation.ID(text); id.Valid() {
		return id
	}
	id, _ := operation.FromReference(text)
	return id
}

// Find returns any tenant's payment, refund or payout. For the ID of a capture or cancel, it returns the payment.
func (s Service) Find(ctx context.Context, id string) (*operation.Operation, error) {
	op, err := s.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return op.Subject(), nil
}

func (s Service) load(ctx context.Context, text string) (*operation.Operation, error) {
	id := parseID(text)
	tenant, err := s.Store.TenantOf(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.New(problem.NotFound, "there is no payment, refund or payout %q", text)
	} else if err != nil {
		return nil, err
	}
	return s.Committer.Load(ctx, tenant, id)
}

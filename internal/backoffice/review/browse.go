package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// InStatus lists the operations that have a status, whether or not they need review. An empty tenant means all tenants. The list is
// newest first, and starts after the operation that cursor names.
func (s Service) InStatus(ctx context.Context, tenant string, status operation.Status, cursor operation.ID, limit int) ([]*operation.Operation, error) {
	if !slices.Contains(operation.Statuses(), status) {
		return nil, problem.Invalid("status", "must be one of %v", operation.Statuses())
	}
	if cursor != "" && !cursor.Valid() {
		return nil, problem.Invalid("cursor", "must be an ID from this list")
	}
	kinds := []operation.Kind{operation.Charge, operation.Refund, operation.Payout}
	if !status.Definite() {
		// A payment's status does not show that its capture or cancel is processing or uncertain, so those are listed too.
		kinds = append(kinds, operation.Capture, operation.Cancel)
	}
	return s.Store.InStatus(ctx, tenant, kinds, status, cursor, limit)
}

// Item returns the current state of a payment, a refund, a payout, or the callbacks about an unknown reference.
func (s Service) Item(ctx context.Context, id string) (Item, error) {
	if !strings.HasPrefix(id, store.UnknownReferencePrefix) {
		op, err := s.Find(ctx, id)
		if err != nil {
			return Item{}, err
		}
		return ItemOf(op), nil
	}
	unknown, err := s.Store.UnknownReference(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Item{}, problem.New(problem.NotFound, "the queue has no callback %q", id)
	}
	return callbackItem(unknown), err
}

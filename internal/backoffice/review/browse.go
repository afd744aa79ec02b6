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

// InStatus lists what has a status, whether or not it needs review, for one tenant
// or for all. The newest come first, after the operation that cursor names.
func (s Service) InStatus(ctx context.Context, tenant string, status operation.Status, cursor operation.ID, limit int) ([]*operation.Operation, error) {
	if !slices.Contains(operation.Statuses(), status) {
		return nil, problem.Invalid("status", "must be one of %v", operation.Statuses())
	}
	if cursor != "" && !cursor.Valid() {
		return nil, problem.Invalid("cursor", "must be an ID from this list")
	}
	kinds := []operation.Kind{operation.Charge, operation.Refund, operation.Payout}
	if !status.Definite() {
		// A payment's own status does not show that its capture or cancel has no answer.
		kinds = append(kinds, operation.Capture, operation.Cancel)
	}
	return s.Store.InStatus(ctx, tenant, kinds, status, cursor, limit)
}

// Item returns how a payment, refund, payout or unknown callback stands now.
func (s Service) Item(ctx context.Context, id string) (Item, error) {
	if !strings.HasPrefix(id, store.UnknownPrefix) {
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
	return unknownItem(unknown), err
}

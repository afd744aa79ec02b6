package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// StoredDispute is a dispute with the payment that holds it.
type StoredDispute struct {
	*operation.Dispute
	Payment *operation.Operation
}

// DisputeFilter narrows a list of disputes. A zero field matches everything.
type DisputeFilter struct {
	Tenant    string
	ID        operation.ID
	PaymentID operation.ID
	Status    operation.DisputeStatus
}

// Dispute returns one of a tenant's disputes. Operators, who work across tenants, pass an empty tenant.
func (s *Store) Dispute(ctx context.Context, tenant string, id operation.ID) (StoredDispute, error) {
	if !id.Valid() {
		return StoredDispute{}, ErrNotFound
	}
	found, err := s.Disputes(ctx, DisputeFilter{Tenant: tenant, ID: id}, "", 1)
	if len(found) == 0 {
		return StoredDispute{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// Disputes lists disputes, newest first, starting after the dispute that cursor names.
func (s *Store) Disputes(ctx context.Context, f DisputeFilter, cursor operation.ID, limit int) (_ []StoredDispute, err error) {
	var cursorAt time.Time
	if cursor != "" {
		cursorAt, err = s.queryOne(ctx, pgx.RowTo[time.Time], "SELECT created_at FROM disputes WHERE id = $1 AND $2 IN ('', tenant_id)", cursor, f.Tenant)
		if err != nil {
			return nil, err
		}
	}
	type key struct{ ID, PaymentID operation.ID }
	keys, err := s.queryAll(ctx, pgx.RowToStructByPos[key], `
		SELECT id, payment_id FROM disputes
		WHERE ($1 = '' OR tenant_id = $1) AND ($2 = '' OR id = $2) AND ($3 = '' OR payment_id = $3) AND ($4 = '' OR status = $4)
			AND ($6 = '' OR (created_at, id) < ($5, $6))
		ORDER BY created_at DESC, id DESC LIMIT $7`, replan, f.Tenant, f.ID, f.PaymentID, f.Status, cursorAt, cursor, limit)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	paymentIDs := make([]operation.ID, len(keys))
	for i, k := range keys {
		paymentIDs[i] = k.PaymentID
	}
	payments, err := s.queryAll(ctx, scanOperation, selectOperation+"WHERE id = ANY ($1)", replan, paymentIDs)
	if err != nil {
		return nil, err
	}
	disputes := make([]StoredDispute, len(keys))
	for i, k := range keys {
		holder := slices.IndexFunc(payments, func(payment *operation.Operation) bool { return payment.Dispute(k.ID) != nil })
		if holder < 0 {
			return nil, fmt.Errorf("%w: %s does not hold its dispute %s", ErrBroken, k.PaymentID, k.ID)
		}
		disputes[i] = StoredDispute{payments[holder].Dispute(k.ID), payments[holder]}
	}
	return disputes, nil
}

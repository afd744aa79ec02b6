package store

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// maxTermBytes keeps a gateway's text within an index entry.
const maxTermBytes = 1024

// searchable reports whether PostgreSQL can store and index the text. One that
// it cannot must not fail the commit that records a payment.
func searchable(term string) bool {
	return term != "" && len(term) <= maxTermBytes && utf8.ValidString(term) && !strings.ContainsRune(term, 0)
}

// searchTerms lists what a payer or a gateway may quote about an operation.
func searchTerms(op *operation.Operation) []string {
	var terms []string
	for _, attempt := range op.Attempts {
		for _, known := range attempt.Transactions {
			action := known.NextAction
			terms = append(terms, known.ID, known.Handle, action.AccountNumber, action.BillKey, action.PaymentCode)
		}
	}
	return slices.DeleteFunc(terms, func(term string) bool { return !searchable(term) })
}

// Search lists every tenant's payments, refunds and payouts that have the ID,
// or one of the terms as their order, gateway ID or payer's code. The newest come first.
func (s *Store) Search(ctx context.Context, id operation.ID, terms []string, limit int) ([]*operation.Operation, error) {
	terms = slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return !searchable(term) })
	return s.queryAll(ctx, scanOperation, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT CASE WHEN kind IN ('capture', 'cancel') THEN payment_id ELSE id END FROM operations
			WHERE id = $1 OR order_id = ANY ($2) OR search_terms && $2
			ORDER BY created_at DESC LIMIT $3))
		ORDER BY created_at DESC, id`, replan, id, terms, limit)
}

// TenantOf returns whose an operation is, for operators, who work across tenants.
func (s *Store) TenantOf(ctx context.Context, id operation.ID) (string, error) {
	if !id.Valid() {
		return "", ErrNotFound
	}
	return s.queryOne(ctx, pgx.RowTo[string], "SELECT tenant_id FROM operations WHERE id = $1", id)
}

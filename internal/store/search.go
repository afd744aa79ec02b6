package store

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// maxTermBytes keeps a gateway's text within an index entry.
const maxTermBytes = 1024

// searchable reports whether PostgreSQL can store and index the text. Other text is left out of the search terms, because it would
// fail the commit that records a payment.
func searchable(term string) bool {
	return term != "" && len(term) <= maxTermBytes && utf8.ValidString(term) && !strings.ContainsRune(term, 0)
}

func onlySearchable(terms []string) []string {
	return slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return !searchable(term) })
}

// searchTerms lists what a payer or a gateway may quote about an operation.
func searchTerms(op *operation.Operation) []string {
	terms := []string{}
	for _, attempt := range op.Attempts {
		for _, transaction := range attempt.Transactions {
			action := transaction.NextAction
			terms = append(terms, transaction.ID, transaction.Handle, action.AccountNumber, action.BillKey, action.PaymentCode)
		}
		for _, send := range attempt.AllSends() {
			terms = append(terms, send.Receipt)
		}
	}
	for _, hint := range op.Hints {
		terms = append(terms, hint.Report.ID)
	}
	return onlySearchable(terms)
}

// SearchQuery is what a search looks for. A row needs to match only one of its IDs or terms.
type SearchQuery struct {
	// Tenant is empty for every tenant.
	Tenant string
	IDs    []string
	// Terms are compared without their spaces and punctuation, and without regard to the case of the letters A to Z.
	Terms []string
	// Order is the text as the operator typed it. An operation with exactly this order ID is listed first.
	Order string
	Limit int
}

// Search lists the payments, refunds and payouts that have one of the terms as
// their order, gateway ID, payer's code or recipient's account. The newest come first.
func (s *Store) Search(ctx context.Context, q SearchQuery) ([]*operation.Operation, error) {
	if !searchable(q.Order) {
		q.Order = ""
	}
	// The tenant is compared outside the index, so that the planner never scans all of the tenant's payments.
	return s.queryAll(ctx, scanForOperators, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT CASE WHEN kind IN ('capture', 'cancel') THEN payment_id ELSE id END FROM operations
			WHERE (id = ANY ($1) OR order_id = $3 OR operation_keys(kind, order_id, search_terms, details) && search_keys($2))
				AND $4 IN ('', tenant_id || '')
			GROUP BY 1 ORDER BY bool_or(order_id = $3) DESC, min(created_at) DESC LIMIT $5))
		ORDER BY order_id = $3 DESC, created_at DESC, id`, replan, q.IDs, onlySearchable(q.Terms), q.Order, q.Tenant, q.Limit)
}

// UnmatchedCallback is a verified callback that names no operation.
type UnmatchedCallback struct {
	// ID identifies the callback's item in the review queue, while the callback needs review.
	ID            string
	Tenant        string
	Provider      string
	Reference     string
	TransactionID string
	Label         string
	At            time.Time
	NeedsReview   bool
	DismissedBy   string
	DismissedWhy  string
}

// SearchCallbacks lists, newest first, the unmatched callbacks whose reference or transaction ID is one of the terms.
func (s *Store) SearchCallbacks(ctx context.Context, q SearchQuery) ([]UnmatchedCallback, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[UnmatchedCallback], `
		SELECT `+unknownReferenceID+`, tenant_id, (SELECT provider FROM gateway_accounts WHERE id = account_id), reference, transaction_id,
			label, first_at, needs_review, coalesce(dismissed_by, ''), coalesce(dismissed_why, '')
		FROM callbacks
		WHERE (operation_id IS NULL AND callback_keys(reference, transaction_id) && search_keys($1::text[] || $2::text[])
				OR needs_review AND `+unknownReferenceID+` = ANY ($1))
			AND $3 IN ('', tenant_id)
		ORDER BY first_at DESC LIMIT $4`, replan, q.IDs, onlySearchable(q.Terms), q.Tenant, q.Limit)
}

// TenantOf returns the tenant that owns an operation. It serves operators, who work across tenants.
func (s *Store) TenantOf(ctx context.Context, id operation.ID) (string, error) {
	if !id.Valid() {
		return "", ErrNotFound
	}
	return s.queryOne(ctx, pgx.RowTo[string], "SELECT tenant_id FROM operations WHERE id = $1", id)
}

// InStatus lists the operations of some kinds that have a status, for one tenant or for all tenants. The newest come first,
// starting after the operation that cursor names.
func (s *Store) InStatus(ctx context.Context, tenant string, kinds []operation.Kind, status operation.Status, cursor operation.ID, limit int) ([]*operation.Operation, error) {
	// The indexes begin with the tenant and the kind, so the query takes the newest rows of each pair of tenant and kind.
	return s.queryAll(ctx, scanForOperators, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT newest.id FROM tenants t, unnest($2::text[]) wanted, LATERAL (
				SELECT id, created_at FROM operations
				WHERE tenant_id = t.id AND kind = wanted AND status = $3
					AND ($4 = '' OR (created_at, id) < ((SELECT created_at FROM operations WHERE id = $4), $4))
				ORDER BY created_at DESC, id DESC LIMIT $5) newest
			WHERE $1 = '' OR t.id = $1
			ORDER BY newest.created_at DESC, newest.id DESC LIMIT $5))
		ORDER BY created_at DESC, id DESC`, replan, tenant, kinds, status, cursor, limit)
}

// OperationsByID returns the operations with these IDs, from any tenant. It skips an unknown ID.
func (s *Store) OperationsByID(ctx context.Context, ids []string) ([]*operation.Operation, error) {
	return s.queryAll(ctx, scanForOperators, selectOperation+"WHERE id = ANY ($1)", replan, ids)
}

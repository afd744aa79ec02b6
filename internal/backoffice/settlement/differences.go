package settlement

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// finding is a difference, with the words that describe it.
type finding struct {
	store.Difference
	detail string
	line   int
}

// newFinding describes a row that differs. about is empty if the row's reference names no operation.
func (r *run) newFinding(m match, about operation.ID) finding {
	f := finding{
		Tenant: r.account.Tenant, Account: r.account.ID, Owner: m.owner, Kind: m.differs, Reference: m.Reference, GatewayID: m.GatewayID,
		OperationID: about, ClearedBy: m.Key, Amount: m.Amount, OccurredAt: m.OccurredAt, line: m.Line,
	}
	subject, shown := m.Key, fmt.Sprintf("a settlement report has a %s of %s", m.Type, m.Amount)
	switch {
	case about == "":
		f.detail = shown + " under a reference that Sekali does not know"
	case m.differs == ledger.MissingAtGateway:
		subject, f.ClearedBy = m.movement.key(), m.movement.key()
		f.detail = fmt.Sprintf("no settlement report has the booked %s of %s", m.Type, m.Amount)
	case m.differs == ledger.OtherAmount && m.movement != nil:
		subject, f.ClearedBy = m.movement.key()+"/"+m.Amount.String(), m.movement.key()
		f.detail = fmt.Sprintf("%s, and the books have %s", shown, m.movement.Amount)
	case m.differs == ledger.OtherAmount:
		f.detail = shown + ", and Sekali has another amount"
	case m.differs == ledger.Duplicate:
		f.ClearedBy, f.detail = "", shown+", which is the second under its reference"
	default:
		f.detail = shown + ", of which Sekali had no record"
	}
	// Never change the derivation, or each stored difference would go to review again.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%s/%s", f.Account, f.Owner, about, f.Kind, subject))
	f.ID = fmt.Sprintf("dif_%x", sum[:16])
	return f
}

func (r *run) list(ctx context.Context, f finding) {
	if r.report.Different < maxListed {
		slog.WarnContext(ctx, "settlement found a difference",
			"tenant", f.Tenant, "account", f.Account, "kind", f.Kind, "reference", f.Reference, "detail", f.detail)
	}
	r.report.add(Difference{
		Kind: f.Kind, Reference: f.Reference, ID: f.OperationID, Account: f.Account, Amount: f.Amount.Decimal(), Currency: f.Amount.Currency,
		OccurredAt: f.OccurredAt.UTC(), Row: f.line, Detail: f.detail,
	})
}

// review sends a difference to review. recordFirst changes op in the same commit, so that evidence is never recorded unnoticed.
func (r *run) review(ctx context.Context, op *operation.Operation, f finding, recordFirst func(now time.Time)) error {
	err := r.Committer.Apply(ctx, op, func(now time.Time) {
		recordFirst(now)
		f.ReviewNumber = op.ReviewSettlementDifference(f.Kind, f.ID, f.detail, now)
	})
	if err != nil {
		return err
	}
	r.list(ctx, f)
	return r.Store.AddDifferences(context.WithoutCancel(ctx), []store.Difference{f.Difference}, r.Committer.Now())
}

func recordNothing(time.Time) {}

// clearDifferences ends those of one owner's earlier differences that the rows have ended.
func (r *run) clearDifferences(ctx context.Context, earlier []store.Difference, matches []match) error {
	for _, d := range earlier {
		if !slices.ContainsFunc(matches, func(m match) bool { return clears(m, d) }) {
			continue
		}
		if d.OperationID != "" {
			op, err := r.Committer.Load(ctx, d.Tenant, d.OperationID)
			if err == nil {
				err = r.Committer.Apply(ctx, op, func(now time.Time) { op.ClearSettlementDifference(d.ID, now) })
			}
			if err != nil {
				return err
			}
		}
		if err := r.Store.ClearDifference(ctx, d, r.Committer.Now()); err != nil {
			return err
		}
		r.report.Cleared++
	}
	return nil
}

func clears(m match, d store.Difference) bool {
	if m.movement != nil && m.movement.key() == d.ClearedBy {
		return m.differs == "" || d.Kind == ledger.MissingAtGateway
	}
	return m.Key == d.ClearedBy && m.differs == ""
}

package settlement

import (
	"context"
	"fmt"
	"slices"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
)

// investigateAll handles the owners whose ledger entries do not explain their rows.
func (b *batch) investigateAll(ctx context.Context, groups [][]row) error {
	if len(groups) == 0 {
		return nil
	}
	ids := make([]string, len(groups))
	for i, rows := range groups {
		ids[i] = string(rows[0].owner)
	}
	ops, err := b.Store.OperationsByID(ctx, ids)
	if err != nil {
		return err
	}
	known := map[operation.ID]*operation.Operation{}
	for _, op := range ops {
		known[op.ID] = op
	}
	for _, rows := range groups {
		op := known[rows[0].owner]
		if op == nil {
			b.reportUnknown(ctx, rows)
			continue
		}
		here := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !b.isHere(op, r) })
		if b.report.OtherAccounts += len(rows) - len(here); len(here) == 0 {
			continue
		}
		in := &investigation{batch: b, rows: here, reported: map[string]bool{}}
		if err := in.investigate(ctx); err != nil {
			return fmt.Errorf("compare %s: %w", op.ID, err)
		}
	}
	return nil
}

// maxUnknown is how many rows with an unknown reference one report may send to review. A report with more is from another
// installation, and would make the review queue unusable for every tenant.
const maxUnknown = 10_000

func (b *batch) reportUnknown(ctx context.Context, rows []row) {
	for _, r := range rows {
		f := b.newFinding(match{row: r, differs: ledger.MissingHere}, "")
		b.list(ctx, f)
		if b.unknownRows++; b.unknownRows > maxUnknown {
			b.report.NotQueued++
			continue
		}
		b.unknown = append(b.unknown, f.Difference)
	}
}

// isHere reports whether the operation has used this account for the row's money.
func (r *run) isHere(op *operation.Operation, reported row) bool {
	if attempt := op.AttemptUnder(reported.Reference); attempt != nil {
		return attempt.Account == r.account.ID
	}
	// A refund by payout can leave from another account than its payment's.
	isRefund := reported.named().Kind() == operation.Refund && op.Tenant == r.account.Tenant
	return isRefund || slices.ContainsFunc(op.Attempts, func(a operation.Attempt) bool { return a.Account == r.account.ID })
}

// investigation compares one owner's rows with its operations.
type investigation struct {
	*batch
	rows []row
	// asked is set once the gateway has had its chance to explain the rows. read is the result of that read.
	asked bool
	read  operation.ReadResult
	// reported has the keys of the rows that have been reported as differences.
	reported map[string]bool

	// compare sets the other fields. family has the owner first, and then the operations that act on it.
	owner   *operation.Operation
	family  []*operation.Operation
	books   *books
	matches []match
}

// investigate first treats a row that differs as news, and reads the gateway. If the row still differs, it is recorded as evidence
// where that is safe. Whatever Sekali was not waiting for goes to review.
func (in *investigation) investigate(ctx context.Context) error {
	if err := in.compare(ctx); err != nil {
		return err
	}
	before := in.revisions()
	if err := in.readGateway(ctx); err != nil {
		return err
	}
	for i := range in.rows {
		if err := in.recordEvidence(ctx, in.matches[i]); err != nil {
			return err
		}
	}
	if in.revisions() != before {
		in.report.Updated++
	}
	for _, m := range in.matches {
		if m.differs == "" && in.isSecondTransaction(m) {
			m.differs = ledger.Duplicate
		}
		if m.differs != "" && !in.reported[m.Key] {
			in.reported[m.Key] = true
			op := in.subjectOf(m)
			if err := in.review(ctx, op, in.findingAbout(m, op), recordNothing); err != nil {
				return err
			}
		}
	}
	return in.accept(ctx, in.matches, in.books, in.reported)
}

// compare loads the operations and their books again, and matches the rows with them.
func (in *investigation) compare(ctx context.Context) (err error) {
	if in.owner, err = in.Committer.Load(ctx, in.account.Tenant, in.rows[0].owner); err != nil {
		return err
	}
	others, err := in.Store.OperationsOn(ctx, in.owner)
	if err != nil {
		return err
	}
	all, err := in.loadBooks(ctx, in.owner.ID)
	if err != nil {
		return err
	}
	in.family, in.books = append([]*operation.Operation{in.owner}, others...), all[in.owner.ID]
	if in.asked {
		in.addUnbookedMovements()
	}
	in.matches = matchRows(in.rows, in.books, in.read == operation.ReadWorked)
	_, latest := takenByDisputes(in.rows, in.books)
	for i, m := range in.matches {
		// The books count a chargeback only once if the gateway also reports it as a reversal.
		if m.Type == ledger.Dispute && m.differs == ledger.MissingHere && (disputeHasMovedOn(in.owner, latest) || in.owner.Status == operation.Reversed) {
			in.matches[i].differs = ""
		}
	}
	return nil
}

// addUnbookedMovements lets rows match the transactions that rightly have no entry. A gateway takes the money of a refund or payout
// while it is still pending. A transaction that failed later has a row, and a second row that reverses it.
func (in *investigation) addUnbookedMovements() {
	for _, op := range in.family {
		for _, t := range in.transactionsHere(op) {
			m := movement{Type: ledger.Type(op.Kind), Object: op.ID, GatewayID: t.ID, Amount: t.Amount}
			if op.Kind != operation.Charge {
				m.Amount = m.Amount.Negated()
			}
			reversal := movement{Type: ledger.Reversal, Object: op.ID, GatewayID: t.ID, Amount: m.Amount.Negated()}
			_, reversed := in.books.findSettled(reversal.key())
			reversed = reversed || slices.ContainsFunc(in.rows, func(r row) bool { return mayShow(r, reversal, "") && r.Amount == reversal.Amount })
			switch {
			case t.Status == operation.Pending && op.Kind != operation.Charge && !in.habits().noStatusCall:
				in.books.movements = append(in.books.movements, m)
			case t.Status.Unpaid() && reversed:
				in.books.movements = append(in.books.movements, m, reversal)
			}
		}
	}
}

func (in *investigation) transactionsHere(op *operation.Operation) (all []operation.TrackedTransaction) {
	for _, attempt := range op.Attempts {
		if attempt.Account == in.account.ID {
			all = append(all, attempt.Transactions...)
		}
	}
	return all
}

func (in *investigation) revisions() (sum int) {
	for _, op := range in.family {
		sum += op.Revision
	}
	return sum
}

// readGateway reads the owner if a row differs, and also each refund that such a row names.
func (in *investigation) readGateway(ctx context.Context) (err error) {
	if !anyDiffers(in.matches) {
		return nil
	}
	if in.asked = true; in.habits().noStatusCall {
		return in.compare(ctx)
	}
	if in.read, err = in.reads.Operation(ctx, in.account.Tenant, in.owner.ID); err != nil {
		return err
	}
	for _, m := range in.matches {
		if op := in.subjectOf(m); m.differs != "" && op != in.owner {
			if _, err := in.reads.Operation(ctx, op.Tenant, op.ID); err != nil {
				return err
			}
		}
	}
	return in.compare(ctx)
}

// subjectOf returns the refund that a row is known to be about, or else the owner.
func (in *investigation) subjectOf(m match) *operation.Operation {
	for _, op := range in.family {
		isNamed := op.ID == m.named() && m.Type != ledger.Dispute
		if op.Kind == operation.Refund && (isNamed || m.movement != nil && m.movement.Object == op.ID) {
			return op
		}
	}
	return in.owner
}

// isSecondTransaction reports whether the row shows a booked charge or payout other than the one that the operation follows.
func (in *investigation) isSecondTransaction(m match) bool {
	standing := in.books.standing()
	return len(standing) > 1 && m.movement != nil && slices.Contains(standing, *m.movement) && m.movement.GatewayID != in.owner.Main.ID
}

func (in *investigation) findingAbout(m match, op *operation.Operation) finding {
	if m.named() == "" {
		m.Reference = op.ID.Reference(max(op.Main.Attempt, 1))
	}
	return in.newFinding(m, op.ID)
}

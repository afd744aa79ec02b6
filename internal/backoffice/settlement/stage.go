package settlement

import (
	"cmp"
	"context"
	"os"

	"github.com/lanrat/extsort"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// sortChunk is how many rows are sorted in memory at a time.
const sortChunk = 20_000

// stage holds a whole report in a temporary file, and gives its rows back in the order of their owners. So a bad row is found
// before anything is written, the rows of one payment meet, and the database reads its indexes in order.
type stage struct {
	run     *run
	waiting []row
	input   chan string
	sorted  <-chan string
	errors  <-chan error
	close   context.CancelFunc
	count   int64

	// accountConfirmed is set once a reference has named an operation of this account. Until then, onlyOtherAccount is the account
	// of the other operations that references have named.
	accountConfirmed bool
	onlyOtherAccount string
}

func (r *run) newStage(ctx context.Context) *stage {
	s := &stage{run: r, input: make(chan string, batchSize)}
	ctx, s.close = context.WithCancel(ctx)
	var sorter *extsort.StringSorter
	config := &extsort.Config{ChunkSize: sortChunk, NumWorkers: 1, SortedChanBuffSize: batchSize, TempFilesDir: os.TempDir()}
	sorter, s.sorted, s.errors = extsort.Strings(s.input, config)
	go sorter.Sort(ctx)
	return s
}

func (s *stage) add(ctx context.Context, reported ledger.Row) error {
	if s.waiting = append(s.waiting, row{Row: reported}); len(s.waiting) < batchSize {
		return nil
	}
	return s.flush(ctx)
}

// finish must follow the last add.
func (s *stage) finish(ctx context.Context) error {
	defer close(s.input)
	return s.flush(ctx)
}

func (s *stage) flush(ctx context.Context) error {
	rows := s.waiting
	s.waiting = rows[:0]
	if err := s.findOwners(ctx, rows); err != nil {
		return err
	}
	for _, r := range rows {
		if r.owner == "" && !isAboutAccount(r) {
			s.run.report.OtherSystems++
			continue
		}
		select {
		case s.input <- r.encode():
			s.count++
		case err := <-s.errors:
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}

func isAboutAccount(r row) bool {
	return isBalanceChange(r) || r.isCost() && r.PaymentGatewayID == ""
}

// isBalanceChange reports whether the row belongs to the account even if it names a payment.
func isBalanceChange(r row) bool { return r.Type == ledger.Withdrawal || r.Type == ledger.Adjustment }

// findOwners sets each row's owner from its reference, or else from a transaction that Sekali knows.
func (s *stage) findOwners(ctx context.Context, rows []row) error {
	var ids, gatewayIDs []string
	for i, r := range rows {
		if isBalanceChange(r) {
			continue
		}
		named := r.named()
		isOwner := named.Kind() == operation.Charge || named.Kind() == operation.Payout
		if named.Kind() != "" {
			rows[i].owner = named
		}
		if rows[i].owner != "" && (!isOwner || !s.accountConfirmed) {
			ids = append(ids, string(named))
		}
		if !isOwner {
			gatewayIDs = append(gatewayIDs, cmp.Or(r.PaymentGatewayID, r.GatewayID))
		}
	}
	if len(ids)+len(gatewayIDs) == 0 {
		return nil
	}
	account := s.run.account
	byID, err := s.run.Store.OwnersByID(ctx, ids)
	if err != nil {
		return err
	}
	byGatewayID, err := s.run.Store.OwnersByGatewayID(ctx, account.Tenant, account.ID, gatewayIDs)
	if err != nil {
		return err
	}
	s.noteAccounts(byID)
	owners := map[string]operation.ID{}
	for _, found := range append(byGatewayID, byID...) {
		owners[found.Asked] = found.Owner
	}
	for i, r := range rows {
		if kind := r.owner.Kind(); !isBalanceChange(r) && kind != operation.Charge && kind != operation.Payout {
			rows[i].owner = cmp.Or(owners[string(r.owner)], owners[cmp.Or(r.PaymentGatewayID, r.GatewayID)], r.owner)
		}
	}
	return nil
}

func (s *stage) noteAccounts(named []store.Ownership) {
	for _, found := range named {
		s.accountConfirmed, s.onlyOtherAccount = s.accountConfirmed || found.Account == s.run.account.ID, found.Account
	}
	if s.accountConfirmed {
		s.onlyOtherAccount = ""
	}
}

// eachBatch visits the rows in groups of one owner, about batchSize rows at a time. It drops repeats, and numbers rows that are alike.
func (s *stage) eachBatch(visit func(groups [][]row) error) error {
	var groups [][]row
	var previous row
	var done int64
	size, alike := 0, 0
	for encoded := range s.sorted {
		r := decodeRow(encoded)
		if done++; r.repeats(previous) {
			s.run.report.Repeated++
			continue
		}
		// The second limit keeps memory bounded if one owner has very many rows, as the account itself can.
		if size >= batchSize && r.owner != previous.owner || size >= 2*batchSize {
			if err := visit(groups); err != nil {
				return err
			}
			s.run.progress(Comparing, done, s.count)
			groups, size = nil, 0
		}
		if size == 0 || r.owner != previous.owner {
			groups = append(groups, nil)
		}
		if alike++; r.Key != previous.Key {
			alike = 1
		}
		if previous = r; r.fromFile() {
			r.Key = numbered(r.Key, alike)
		}
		groups[len(groups)-1], size = append(groups[len(groups)-1], r), size+1
	}
	if err := <-s.errors; err != nil || size == 0 {
		return err
	}
	return visit(groups)
}

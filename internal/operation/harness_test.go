package operation_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

// TestMain sets how many cases each property gets. The seed is RAPID_SEED, which
// `make test` takes from the commit; without it, it is random. To search further:
//
//	go test ./internal/operation -rapid.checks=20000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const (
	timeout = 30 * time.Second
	day     = 24 * time.Hour
)

var (
	start = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	price = money.Money{Minor: 50_000_000, Currency: "IDR"}
	short = money.Money{Minor: 40_000_000, Currency: "IDR"}

	keyed       = Rules{KeyWindow: 5 * time.Minute, UniqueReference: true, DefaultExpiry: time.Hour}
	keyOnly     = Rules{KeyWindow: 5 * time.Minute, DefaultExpiry: time.Hour}
	keyless     = Rules{UniqueReference: true, DefaultExpiry: time.Hour, ReversalWindow: 10 * time.Minute}
	unprotected = Rules{DefaultExpiry: time.Hour}
)

// record stands in for the recorder and the database. Every change goes
// through commit, which checks what must be true after any change at all.
type record struct {
	*Operation
	t      require.TestingT
	now    time.Time
	stored []byte
	events []string
	// ordersPaid counts the order.paid events, which events leaves out.
	ordersPaid int
	// dueAt is when the sweep would next look at the operation.
	dueAt time.Time
	// children counts the captures, cancels and refunds asked for.
	children int
	// refunds lists the accepted refunds and the outside refunds.
	refunds []*child
	// entries is the ledger of the payment and its refunds.
	entries []ledger.Entry
	// restoredAt is the time of the database's last restore.
	restoredAt time.Time
}

func accept(t require.TestingT, method MethodType, rules Rules) *record {
	r := &record{t: t, now: start, Operation: &Operation{
		ID: NewID(Charge, "tenant", "key"), Kind: Charge, Amount: price,
		Details: Details{Method: Method{Type: method}}, SealedToken: []byte("sealed"),
	}}
	r.commit(func() {
		r.Accept(r.now, Route{Account: "account", Provider: "model", Rules: rules})
		r.Journal.Changed = true
	})
	return r
}

func (r *record) encode() []byte {
	encoded, err := json.Marshal(r.Operation)
	require.NoError(r.t, err)
	return encoded
}

// commit applies a change and reloads the operation from its JSON.
func (r *record) commit(change func()) {
	before := *r.Operation
	before.Reviews = slices.Clone(r.Reviews)
	change()
	r.book(r.Operation)
	journal := r.Journal
	r.Journal = Journal{}
	if !journal.Changed {
		require.Equal(r.t, string(r.stored), string(r.encode()), "a change that the journal does not report is never committed")
		return
	}
	if before.Status != "" {
		r.checkChange(before, journal)
	}
	for _, event := range journal.DisputeEvents {
		r.events = append(r.events, event.Type)
	}
	if journal.Event != "" {
		r.events = append(r.events, journal.Event)
	}
	if journal.OrderPaid {
		r.ordersPaid++
	}
	r.Version++
	step := r.Next(r.now)
	r.stored, r.dueAt, r.Operation = r.encode(), step.At, &Operation{}
	require.NoError(r.t, json.Unmarshal(r.stored, r.Operation))
	reloaded := r.Next(r.now)
	require.True(r.t, reloaded.Action == step.Action && reloaded.At.Equal(step.At), "the plan changed in storage")
	require.False(r.t, r.Status.Open() && step.Action == DoNothing, "an open operation rests")
}

// book stores the entries of a changed operation, and checks that they add up to what its status says.
func (r *record) book(op *Operation) {
	if !op.Journal.Changed {
		return
	}
	op.UpdateBooks(r.now)
	for _, entry := range op.Journal.Entries {
		require.False(r.t, slices.ContainsFunc(r.entries, func(e ledger.Entry) bool { return e.ID == entry.ID }), "an entry's ID was used twice")
		r.entries = append(r.entries, entry)
	}
	var paid, booked int64
	for _, attempt := range op.Attempts {
		for _, tracked := range attempt.Transactions {
			if tracked.Status == Succeeded {
				paid += tracked.Amount.Minor
			}
		}
	}
	if paid == 0 && op.Status == Succeeded && !op.Kind.Amends() {
		paid = op.Amount.Minor
	}
	for _, entry := range r.entries {
		if entry.ObjectID == string(op.ID) {
			booked += entry.Amount.Minor
		}
	}
	require.Equal(r.t, paid, max(booked, -booked), "the entries do not add up to what has been paid")
}

func (r *record) checkChange(before Operation, journal Journal) {
	var event string
	switch {
	case r.Status != before.Status:
		event = "payment." + string(r.Status)
		require.True(r.t, legal(before.Status, r.Status), "the database refuses %s to %s", before.Status, r.Status)
	case slices.ContainsFunc(journal.Notes, func(n Note) bool { return n.Detail == "needs review: disputed" }):
		event = "payment.disputed"
	case r.Reviews.MostSerious() != before.Reviews.MostSerious() && r.Reviews.AnyOpen():
		event = "payment.needs_review"
	}
	require.Equal(r.t, event, journal.Event)
	revived := !before.Status.HoldsOrder() && r.Status.HoldsOrder()
	require.Equal(r.t, revived || r.Status != before.Status && r.OrderHeldBy.ID != "", journal.OrderContested)
	require.True(r.t, journal.ReviewsChanged || slices.Equal(before.Reviews, r.Reviews), "a review changed and is not stored")
	for i, review := range before.Reviews {
		require.True(r.t, review.Open() || review == r.Reviews[i], "a closed review changed")
	}
	require.True(r.t, !revived || r.Reviews.AnyOpen(), "it took its order back with no review")
	require.Equal(r.t, before.AnsweredAt.IsZero() && r.Status.Definite(), journal.StoreAnswer, "the answer is stored once")
	require.Equal(r.t, r.AnsweredAt.IsZero(), r.SealedToken != nil, "the token lasts until the answer")
	require.Equal(r.t, r.Status == Failed, r.Failure != Failure{}, "only a failure has a cause")
	if shown := r.NextAction(); shown != (NextAction{}) {
		require.Equal(r.t, Pending, r.Status)
		require.Equal(r.t, codeOf(r.Main.ID), shown)
	}
}

// legal mirrors the trigger guard_operation.
func legal(from, to Status) bool {
	switch from {
	case Succeeded:
		return to == Reversed || to == Uncertain
	case Failed, Canceled, Expired, Reversed:
		return to == Succeeded || to == Reversed || to == Uncertain
	case Authorized:
		return to != Processing && to != Pending
	default:
		return to != Processing
	}
}

// setOrderHolder makes another payment hold the order, as the commit of a late success does.
func (r *record) setOrderHolder(holder OrderHolder) {
	r.OrderHeldBy = holder
	r.Version++
	r.stored = r.encode()
}

func (r *record) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.commit(func() { r.Advance(r.now) })
}

func (r *record) tryPermit() (permit Permit, granted bool) {
	r.commit(func() { permit, granted = r.Permit(r.now, timeout, 0) })
	return permit, granted
}

func (r *record) permit() Permit {
	permit, granted := r.tryPermit()
	require.True(r.t, granted, "no permit")
	return permit
}

func (r *record) noPermit() {
	_, granted := r.tryPermit()
	require.False(r.t, granted, "a permit was granted")
}

func (r *record) reply(permit Permit, reply Reply) {
	r.commit(func() { r.RecordReply(permit, reply, r.now) })
}

func (r *record) send(reply Reply) { r.reply(r.permit(), reply) }

// finish records a read, asking find about each attempt.
func (r *record) finish(read ReadRequest, find func(Question) Finding) {
	findings := make([]Finding, len(read.Questions))
	for i, question := range read.Questions {
		findings[i] = find(question)
	}
	r.commit(func() { r.RecordRead(read, findings, r.now) })
}

// finding reports transactions under one attempt, and nothing under the others.
func finding(attempt int, found ...Transaction) func(Question) Finding {
	return func(question Question) Finding {
		if question.Attempt != attempt {
			return Finding{}
		}
		return Finding{Found: found}
	}
}

func (r *record) read(found ...Transaction) {
	r.finish(r.PrepareRead(r.now), finding(len(r.Attempts), found...))
}

func (r *record) failRead() {
	r.finish(r.PrepareRead(r.now), func(Question) Finding { return Finding{ReadError: "timeout"} })
}

func (r *record) hintCallback(attempt int, report Transaction) (news bool) {
	status := r.Status
	r.commit(func() { news = r.RecordCallbackHint(r.ID.Reference(attempt), report, r.now) })
	require.Equal(r.t, status, r.Status, "a callback alone changed the status")
	return news
}

// follow runs read at each step that the operation plans in the next d.
func (r *record) follow(d time.Duration, read func()) (reads int) {
	end := r.now.Add(d)
	for step := r.Next(r.now); step.Action == DoRead && !step.At.After(end); step = r.Next(r.now) {
		r.wait(step.At.Sub(r.now))
		read()
		reads++
		require.Less(r.t, reads, 5000, "the reads do not back off")
	}
	r.wait(end.Sub(r.now))
	return reads
}

func (r *record) is(status Status, reason Reason) {
	require.Equal(r.t, status, r.Status)
	require.Equal(r.t, reason, r.Reviews.MostSerious().Reason)
}

func (r *record) closing() (ids []string) {
	for _, question := range r.PrepareRead(r.now).Questions {
		ids = slices.Concat(ids, question.Close)
	}
	return ids
}

func codeOf(id string) NextAction {
	return NextAction{Type: ActionBankTransfer, AccountNumber: "account of " + id}
}

// txn is a transaction of the right amount. A pending one has no code to show.
func txn(id string, status Status) Transaction {
	transaction := Transaction{ID: id, Status: status, Amount: price}
	if status == Failed {
		transaction.Failure = Failure{Code: ProcessingError, Message: "broke down"}
	}
	return transaction
}

func payable(id string) Transaction {
	transaction := txn(id, Pending)
	transaction.NextAction = codeOf(id)
	return transaction
}

func deciding(id string) Transaction {
	transaction := txn(id, Pending)
	transaction.AwaitsGateway = true
	return transaction
}

// denied is a decline, or a reversal if the transaction was paid before.
func denied(id string) Transaction {
	return Transaction{ID: id, Status: Failed, Amount: price, UndoesSuccess: true, Failure: Failure{Code: Declined, Message: "denied"}}
}

func costing(amount money.Money, transaction Transaction) Transaction {
	transaction.Amount = amount
	return transaction
}

func answer(transaction Transaction) Reply {
	return Reply{Outcome: Acknowledged, Transaction: transaction}
}

var (
	lost       = Reply{Outcome: Unknown}
	notSent    = Reply{Outcome: NotSent}
	refused    = Reply{Outcome: Refused, Code: GatewayRefused, Detail: "bad request"}
	spentToken = Reply{Outcome: Refused, Code: InvalidToken, ReadFirst: true}
)

package operation_test

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

var (
	stateProtected      = Rules{StateRejectsRepeat: true}
	longKeyed           = Rules{KeyWindow: 7 * day, DefaultExpiry: time.Hour}
	unpayableUntilShown = Rules{UnpayableUntilShown: true, DefaultExpiry: time.Hour}
	stepped             = Rules{KeyWindow: day, UnpayableUntilShown: true, DefaultExpiry: time.Hour}
	authorizesFirst     = Rules{KeyWindow: 7 * day, CaptureCall: "capture", DefaultExpiry: time.Hour}
)

// child is a capture, cancel or refund, which commits together with its payment.
type child struct {
	*Operation
	payment *record
	stored  []byte
}

// paymentAs returns a card payment whose first reply was the transaction.
func paymentAs(t require.TestingT, transaction Transaction) *record {
	r := accept(t, Card, keyed)
	r.send(answer(transaction))
	return r
}

func rupiah(minor int64) money.Money { return money.Money{Minor: minor, Currency: "IDR"} }

// tryStart admits a request as the API does. A zero amount means all of it.
func (r *record) tryStart(kind Kind, amount money.Money, rules Rules) (c *child, err error) {
	r.children++
	c = &child{payment: r, Operation: &Operation{ID: NewID(kind, "tenant", strconv.Itoa(r.children)), Kind: kind, Amount: amount}}
	r.commit(func() {
		c.Payment = r.Operation
		if kind != Refund {
			err = c.AcceptAmendment(rules, r.now)
		} else if err = c.SetRefundAmount(); err == nil {
			c.AcceptRefund(r.now, Route{Account: "account", Rules: rules})
		}
	})
	c.store()
	if kind == Refund && err == nil {
		r.refunds = append(r.refunds, c)
	}
	return c, err
}

func (r *record) start(kind Kind, amount money.Money, rules Rules) *child {
	c, err := r.tryStart(kind, amount, rules)
	require.NoError(r.t, err)
	return c
}

func (c *child) store() {
	var err error
	c.payment.book(c.Operation)
	c.Payment, c.Journal = nil, Journal{}
	c.stored, err = json.Marshal(c.Operation)
	require.NoError(c.payment.t, err)
	c.Operation = &Operation{}
	require.NoError(c.payment.t, json.Unmarshal(c.stored, c.Operation))
	c.Payment = c.payment.Operation
}

func (c *child) commit(change func(now time.Time)) {
	r, before, stored := c.payment, c.Status, c.stored
	r.commit(func() {
		c.Payment = r.Operation
		change(r.now)
	})
	journal := c.Journal
	if journal.Changed {
		c.Version++
	}
	c.store()
	require.True(r.t, journal.Changed || string(stored) == string(c.stored), "a change that the journal does not report is never committed")
	require.Equal(r.t, before != c.Status, journal.StatusChanged)
	require.True(r.t, before == c.Status || legal(before, c.Status), "the database refuses %s to %s", before, c.Status)
	require.False(r.t, c.Status.Open() && c.Next(r.now).Action == DoNothing, "an open operation rests")
	if c.Kind.Amends() {
		require.Empty(r.t, journal.Event)
	} else if journal.StatusChanged {
		require.Equal(r.t, "refund."+string(c.Status), journal.Event)
	}
	r.matchRefunds()
}

// matchRefunds does what every commit does for a payment that has unmatched reports.
func (r *record) matchRefunds() {
	r.commit(func() {
		var related []*Operation
		for _, c := range r.refunds {
			c.Payment, related = r.Operation, append(related, c.Operation)
		}
		for _, outside := range r.MatchRefunds(related, r.restoredAt, r.now)[len(related):] {
			r.refunds = append(r.refunds, &child{payment: r, Operation: outside})
		}
	})
	for _, c := range r.refunds {
		if c.Journal.Changed {
			c.Version++
		}
		c.store()
	}
}

// hearRefunds delivers a signed callback about refunds of the payment's transaction t1.
func (r *record) hearRefunds(reports ...RefundReport) {
	r.signedCallback(Transaction{ID: "t1", Returns: &Returns{Refunds: reports}})
	r.matchRefunds()
}

// unreferenced is a report like Adyen's, which does not show whose refund it is.
func unreferenced(refund Transaction) RefundReport {
	return RefundReport{Transaction: refund, HidesReference: true}
}

func (c *child) advance() { c.commit(func(now time.Time) { c.Advance(now) }) }

func (c *child) tryPermit() (permit Permit, granted bool) {
	c.commit(func(now time.Time) { permit, granted = c.Permit(now, timeout, 0) })
	return permit, granted
}

func (c *child) reply(permit Permit, reply Reply) {
	c.commit(func(now time.Time) { c.RecordReply(permit, reply, now) })
}

func (c *child) send(reply Reply) {
	permit, granted := c.tryPermit()
	require.True(c.payment.t, granted, "no permit")
	c.reply(permit, reply)
}

func (c *child) read(found ...Transaction) {
	c.commit(func(now time.Time) {
		read := c.PrepareRead(now)
		findings := make([]Finding, len(read.Questions))
		for i := range findings {
			findings[i].Found = found
		}
		c.RecordRead(read, findings, now)
	})
}

func (c *child) signedCallback(report Transaction) {
	c.commit(func(now time.Time) { c.RecordSignedCallback(c.ID.Reference(1), report, now) })
}

func (c *child) resolve(outcome Status) (err error) {
	c.commit(func(now time.Time) {
		err = c.Resolve(decided(outcome, c.Subject().Version), now)
	})
	return err
}

func (r *record) signedCallback(report Transaction) (news bool) {
	r.commit(func() { news = r.RecordSignedCallback(r.ID.Reference(1), report, r.now) })
	return news
}

func decided(outcome Status, seen int64) Decision {
	return Decision{Outcome: outcome, Operator: "ayu", Reason: "asked the bank", SeenVersion: seen}
}

func (r *record) decide(decision Decision) (err error) {
	r.commit(func() { err = r.Resolve(decision, r.now) })
	return err
}

func (r *record) resolve(outcome Status) error { return r.decide(decided(outcome, r.Version)) }

func staged(stage int, transaction Transaction) Transaction {
	transaction.Stage = stage
	return transaction
}

func needing(id string, call LaterCall) Transaction {
	transaction := txn(id, Pending)
	transaction.NeedsCall = call
	return transaction
}

func receipt(id string) Reply { return Reply{Outcome: Acknowledged, Receipt: id} }

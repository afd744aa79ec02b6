package operation

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

// Movement names one movement of an operation's money, with the sum of its ledger entries.
type Movement struct {
	Type    ledger.Type `json:"type"`
	Attempt int         `json:"attempt"`
	// GatewayID is the attempt's reference if only an operator has confirmed the movement.
	GatewayID string `json:"id"`
	// Dispute is set for the movement of a dispute.
	Dispute ID          `json:"dispute,omitempty"`
	Amount  money.Money `json:"amount"`
	// Entries counts the movement's entries.
	Entries int `json:"entries"`
	// at is when the money moved. It is zero if the gateway has not said.
	at time.Time
}

func (m Movement) is(other Movement) bool {
	return m.Type == other.Type && m.Attempt == other.Attempt && m.GatewayID == other.GatewayID
}

// UpdateBooks adds the entries that make the ledger agree with the evidence to the Journal. It compares all that the evidence shows
// with all that is booked, so it does not matter how often or in which order Sekali has heard of a movement.
func (o *Operation) UpdateBooks(now time.Time) {
	shown := o.movements()
	for _, movement := range shown {
		o.book(o.bookedAs(movement, shown), movement, now)
	}
	for i := range o.Booked {
		if !slices.ContainsFunc(shown, o.Booked[i].is) {
			o.book(&o.Booked[i], Movement{Amount: money.Money{Currency: o.Booked[i].Amount.Currency}}, now)
		}
	}
}

// movements lists the money that has moved, by the gateway's word or else by an operator's.
func (o *Operation) movements() (all []Movement) {
	if o.Kind.Amends() {
		return nil
	}
	add := func(ref TransactionRef, status Status, amount money.Money, paidAt time.Time) {
		if o.Kind != Charge {
			amount = amount.Negated()
		}
		all = append(all, Movement{Type: ledger.Type(o.Kind), Attempt: ref.Attempt, GatewayID: ref.ID, Amount: amount, at: paidAt})
		if status == Reversed {
			all = append(all, Movement{Type: ledger.Reversal, Attempt: ref.Attempt, GatewayID: ref.ID, Amount: amount.Negated()})
		}
	}
	confirmed := false
	for ref, tracked := range o.Attempts.transactions() {
		if paidAt := tracked.PaidAt; tracked.Status.moneyMoved() {
			if ref == o.Main {
				paidAt = orElse(o.PaidAt, paidAt)
			}
			add(ref, tracked.Status, tracked.Amount, paidAt)
			confirmed = confirmed || ref == o.Main || tracked.Status == Succeeded
		}
	}
	if number := len(o.Attempts); o.Status.moneyMoved() && !confirmed {
		add(TransactionRef{number, o.ID.Reference(number)}, o.Status, o.Amount, o.PaidAt)
	}
	for _, dispute := range o.Disputes {
		report, tracked := dispute.Report, o.Attempts[dispute.Of.Attempt-1].find(dispute.Of.ID)
		taken := report.Status == DisputeLost || report.Status == DisputeOpen && !report.NothingTaken
		if !taken || tracked != nil && tracked.Status == Reversed { // A reversal has booked the same money.
			report.Amount.Minor = 0
		}
		all = append(all, Movement{
			Type: ledger.Dispute, Attempt: dispute.Of.Attempt, GatewayID: report.ID, Dispute: dispute.ID, Amount: report.Amount.Negated(), at: report.At,
		})
	}
	return all
}

// bookedAs returns what is booked for a movement. When the gateway confirms a movement that was booked on an operator's word, that
// booking takes the gateway's ID, and the money is not booked again.
func (o *Operation) bookedAs(movement Movement, shown []Movement) *Movement {
	i := slices.IndexFunc(o.Booked, movement.is)
	if i < 0 {
		decided := Movement{Type: movement.Type, Attempt: movement.Attempt, GatewayID: o.ID.Reference(movement.Attempt)}
		if i = slices.IndexFunc(o.Booked, decided.is); i < 0 || slices.ContainsFunc(shown, decided.is) {
			i = len(o.Booked)
			o.Booked = append(o.Booked, Movement{Type: movement.Type, Attempt: movement.Attempt, Dispute: movement.Dispute})
		}
		o.Booked[i].GatewayID = movement.GatewayID
	}
	return &o.Booked[i]
}

// book makes the entries that take a booking to the movement's amount.
func (o *Operation) book(booked *Movement, movement Movement, now time.Time) {
	if booked.Amount.Currency != movement.Amount.Currency {
		o.addEntry(booked, booked.Amount.Negated(), movement.at, now)
	}
	o.addEntry(booked, money.Money{Minor: movement.Amount.Minor - booked.Amount.Minor, Currency: movement.Amount.Currency}, movement.at, now)
}

func (o *Operation) addEntry(booked *Movement, amount money.Money, movedAt, now time.Time) {
	if amount.Minor == 0 {
		return
	}
	// Not every gateway promises that the ID of a refund or dispute is unique beyond its payment.
	key := o.Target.ID + "/" + booked.GatewayID + string(booked.Dispute)
	account := o.Attempts[booked.Attempt-1].Account
	entry := ledger.Entry{
		ID: ledger.EntryID(account, booked.Type, key, booked.Entries), Tenant: o.Tenant, Account: account, Type: booked.Type, Amount: amount,
		ObjectID: string(o.ID), PaymentID: string(o.PaymentID), GatewayID: booked.GatewayID, OccurredAt: orElse(movedAt, now),
	}
	if o.Kind == Charge {
		entry.PaymentID = string(o.ID)
	}
	if booked.Dispute != "" {
		entry.ObjectID = string(booked.Dispute)
	} else if booked.Entries > 0 {
		entry.Type, entry.OccurredAt = ledger.Adjustment, now
	}
	booked.Amount, booked.Entries = money.Money{Minor: booked.Amount.Minor + amount.Minor, Currency: amount.Currency}, booked.Entries+1
	o.Journal.Entries = append(o.Journal.Entries, entry)
}

// AdoptOldBooks prepares a row from before format 4. Its entries go into the Journal, because they may not be stored yet.
func (o *Operation) AdoptOldBooks() {
	o.Booked, o.Journal.DisputesChanged = nil, len(o.Disputes) > 0
	o.UpdateBooks(orElse(o.StatusChangedAt, o.UpdatedAt))
	for i := range o.UnmatchedRefunds {
		if report := &o.UnmatchedRefunds[i]; report.Of.Attempt == 0 { // Only Adyen's callbacks were kept.
			report.HidesReference, report.HeardAt, report.Of = true, o.UpdatedAt, TransactionRef{max(o.Main.Attempt, 1), o.Main.ID}
		}
	}
}

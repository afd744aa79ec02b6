package operation

import (
	"slices"
	"time"
)

const (
	// maxAttempts bounds the attempts that reach a gateway.
	maxAttempts = 3
	// patientSends is how often a key is tried before its attempt is given up,
	// since some gateways replay an error for as long as they keep the key.
	patientSends = 3
	// unreadableFor is how long reads may fail before an inert attempt is given up unread.
	unreadableFor = 10 * time.Second
)

// attemptRules decides when a new attempt replaces the current one.
type attemptRules struct{ *Operation }

// replaceAttempt opens a new attempt, under a new reference, in the three cases
// where the old one provably cannot take the payer's money.
func (o attemptRules) replaceAttempt(now time.Time) {
	if o.Status.Definite() || o.main() != nil || o.mismatched() || !now.Before(o.startBy()) || o.sendBlocker() != "" {
		return
	}
	route := o.Current().Route
	var why string
	switch {
	case o.neverLeft():
		route, o.FallbackRoutes = o.FallbackRoutes[0], o.FallbackRoutes[1:]
		why = "did nothing at its gateway, so the next account is tried"
	case !o.mayStartOver(now):
		return
	case o.closedUnseen():
		why = "is closed and its code was never shown, so a new attempt replaces it"
	case o.abandonable(now):
		why = "cannot be found, and cannot be paid unless we act on it, so a new attempt replaces it"
	default:
		return
	}
	o.note(now, "attempt", o.ID.Reference(len(o.Attempts))+" "+why)
	o.Attempts = append(o.Attempts, Attempt{Route: route})
}

// neverLeft reports whether there is another account, and every send so far provably did nothing.
func (o attemptRules) neverLeft() bool {
	return len(o.FallbackRoutes) > 0 && len(o.Current().Sends) > 0 && o.Attempts.countReached() == 0
}

func (o attemptRules) mayStartOver(now time.Time) bool {
	for _, tracked := range o.Attempts.transactions() {
		if tracked.Status == Succeeded || tracked.Status == Authorized {
			return false
		}
	}
	return o.Kind == Charge && o.Attempts.countReached() < maxAttempts
}

// closedUnseen reports whether the current attempt ended only because its code
// was lost. A card's token may be spent by then, so it gets no second attempt.
// Nor does a lost record, whose code may have been shown before the restore.
func (o attemptRules) closedUnseen() bool {
	transactions := o.Current().Transactions
	return len(transactions) > 0 && o.Details.Method.Type != Card && o.Loss.Since.IsZero() &&
		!slices.ContainsFunc(transactions, func(k TrackedTransaction) bool {
			return !k.CodeNeverShown || k.Status != Expired && k.Status != Canceled
		})
}

// abandonable reports whether the current attempt is inert, unheard of, and
// beyond the help of a resend. A unique reference always allows a resend.
func (o attemptRules) abandonable(now time.Time) bool {
	attempt := o.Current()
	rules, end := attempt.Rules, attempt.lastEnd()
	if !rules.UnpayableUntilShown || rules.UniqueReference || len(attempt.Transactions) > 0 || !anyInDoubt(attempt.Sends) ||
		rules.KeyWindow > 0 && len(attempt.Sends) < patientSends || o.Sending(now) {
		return false
	}
	return attempt.NotFound.Reads > 0 || !o.LastReadAt.Before(end.Add(unreadableFor))
}

package operation

import (
	"iter"
	"slices"
	"time"
)

// Route is a gateway account that can take an operation.
type Route struct {
	Account  string `json:"account"`
	Provider string `json:"provider"`
	Rules    Rules  `json:"rules"`
}

// Attempt is everything done under one gateway reference.
type Attempt struct {
	Route
	// Sends are the tries of the first call, and Moves those of any later one.
	Sends        []Send               `json:"sends,omitempty"`
	LaterCalls   []Send               `json:"moves,omitempty"`
	Transactions []TrackedTransaction `json:"transactions,omitempty"`
	// NotFound is the unbroken run of "not found" reads since the last send ended.
	NotFound NotFoundStreak `json:"absent,omitzero"`
}

// NotFoundStreak is a run of reads that found nothing.
type NotFoundStreak struct {
	Reads int       `json:"reads"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// NoStatusCall marks a gateway with no status call: only its silence was noted.
	NoStatusCall bool `json:"unasked,omitempty"`
}

func (a *NotFoundStreak) extend(readAt time.Time, unasked bool) {
	a.Reads, a.First, a.Last, a.NoStatusCall = a.Reads+1, orElse(a.First, readAt), later(a.Last, readAt), unasked
}

func (a *NotFoundStreak) quiet() bool {
	return a.Reads >= quietReads && a.Last.Sub(a.First) >= quietPeriod
}

// FirstReached is when the first send that may have reached the gateway left. It is zero if none has.
func (a *Attempt) FirstReached() time.Time {
	if i := slices.IndexFunc(a.Sends, func(s Send) bool { return s.reached() && !s.AccountRefused }); i >= 0 {
		return a.Sends[i].At
	}
	return time.Time{}
}

// AllSends lists every send of the attempt, the moves last.
func (a *Attempt) AllSends() []Send { return slices.Concat(a.Sends, a.LaterCalls) }

// lastEnd is when the last of its senders gave up or will.
func (a *Attempt) lastEnd() time.Time { return lastEnd(a.AllSends()) }

func lastEnd(sends []Send) time.Time {
	var last time.Time
	for _, send := range sends {
		last = later(last, send.end())
	}
	return last
}

// unaccounted reports whether a send may still open a transaction: more
// requests could have made one than transactions have been seen.
func (a *Attempt) unaccounted() bool {
	lost, replies := 0, 0
	for _, send := range a.Sends {
		switch {
		case send.Outcome == InFlight || send.Outcome == Unknown || send.ReadFirst:
			lost++
		case send.Outcome == Acknowledged:
			replies++
		}
	}
	unpaid := !slices.ContainsFunc(a.Transactions, func(k TrackedTransaction) bool { return k.Status == Succeeded })
	return lost > 0 && lost+replies > len(a.Transactions) || unpaid && anyInDoubt(a.LaterCalls)
}

func (a *Attempt) find(transactionID string) *TrackedTransaction {
	for i := range a.Transactions {
		if a.Transactions[i].ID == transactionID {
			return &a.Transactions[i]
		}
	}
	return nil
}

// learn merges one report and says whether it was news.
func (a *Attempt) learn(report Transaction, now time.Time) bool {
	tracked := a.find(report.ID)
	if tracked == nil {
		a.Transactions = append(a.Transactions, TrackedTransaction{SendsBefore: len(a.Sends)})
		tracked = &a.Transactions[len(a.Transactions)-1]
	}
	before := *tracked
	if *tracked = tracked.merged(report); tracked.NeedsCall != before.NeedsCall {
		tracked.NeedsCallSince = now
	}
	return *tracked != before
}

// Attempts lists an operation's attempts, the oldest first.
type Attempts []Attempt

// transactions yields every known transaction of every attempt.
func (all Attempts) transactions() iter.Seq2[TransactionRef, *TrackedTransaction] {
	return func(yield func(TransactionRef, *TrackedTransaction) bool) {
		for i := range all {
			for j := range all[i].Transactions {
				tracked := &all[i].Transactions[j]
				if !yield(TransactionRef{i + 1, tracked.ID}, tracked) {
					return
				}
			}
		}
	}
}

// Permits counts the permits granted so far.
func (all Attempts) Permits() (count int) {
	for _, attempt := range all {
		count += len(attempt.Sends) + len(attempt.LaterCalls)
	}
	return count
}

// HasTransaction reports whether a gateway transaction is this operation's.
func (all Attempts) HasTransaction(transactionID string) bool {
	return slices.ContainsFunc(all, func(a Attempt) bool { return a.find(transactionID) != nil })
}

func (all Attempts) countReached() int {
	count := 0
	for _, attempt := range all {
		if !attempt.FirstReached().IsZero() {
			count++
		}
	}
	return count
}

package operation

import (
	"slices"
	"time"
)

// Notice is a callback's claim, kept until a read confirms it. The claim moves
// nothing by itself, because signatures do not always cover the status. A
// success that may be older than its reversal waits in the same way.
type Notice struct {
	Attempt int         `json:"attempt"`
	Claim   Transaction `json:"claim"`
	At      time.Time   `json:"at"`
}

func newNotice(attempt int, claim Transaction, now time.Time) Notice {
	claim = Transaction{
		ID: claim.ID, Handle: claim.Handle, Status: claim.Status, Stage: claim.Stage,
		Undoes: claim.Undoes, Disputed: claim.Disputed, Deciding: claim.Deciding,
	}
	return Notice{Attempt: attempt, Claim: claim, At: now}
}

// Notify takes a verified callback and reports whether it calls for a read. A
// callback that the operation already reflects changes nothing.
func (o *Operation) Notify(reference string, claim Transaction, now time.Time) bool {
	attempt := o.attemptNumber(reference)
	if attempt == 0 {
		return o.flagUnknown(reference, claim, now)
	}
	notice := newNotice(attempt, claim, now)
	if o.unreflected(notice) {
		o.await(notice)
		return true
	}
	return false
}

// flagUnknown takes a callback about an attempt that we have no record of, and
// reports whether it calls for a read: the search for a lost record may find it.
func (o *Operation) flagUnknown(reference string, claim Transaction, now time.Time) bool {
	if !o.searching() {
		o.raise(Review{Reason: UnknownReference, About: digest(reference, string(claim.Status))}, now)
		return false
	}
	o.note(now, "read", "a callback says that "+reference+" is "+string(claim.Status))
	o.Asked++
	return true
}

// unreflected reports whether a notice says anything but what is known now.
func (o *Operation) unreflected(notice Notice) bool {
	known := o.claimed(notice)
	return !o.confirmed(notice) || known.Status != notice.Claim.Status && (known.Status != Reversed || !notice.Claim.Undoes)
}

// forgetOvertakers drops the read asked for by callbacks that only came ahead
// of a reply which says the same. Had they come after it, they would have asked for none.
func (o *Operation) forgetOvertakers() {
	if o.ReadAt.IsZero() && len(o.Notices) < maxNotices && !slices.ContainsFunc(o.Notices, o.unreflected) {
		o.Notices, o.Served = nil, o.Asked
	}
}

// await asks for a read, and keeps the notice until one confirms it. When too
// many wait, news of money displaces other news, or else goes to review.
func (o *Operation) await(notice Notice) {
	o.Asked++
	o.Journal.Changed = true
	switch {
	case slices.ContainsFunc(o.Notices, func(n Notice) bool { return n.Attempt == notice.Attempt && n.Claim == notice.Claim }):
	case len(o.Notices) < maxNotices:
		o.Notices = append(o.Notices, notice)
	case o.concernsMoney(notice):
		if i := slices.IndexFunc(o.Notices, func(n Notice) bool { return !o.concernsMoney(n) }); i >= 0 {
			o.Notices[i] = notice
		} else {
			o.flag(CallbackUnconfirmed, notice.At)
		}
	}
}

func (o *Operation) attemptNumber(reference string) int {
	for number := 1; number <= len(o.Attempts); number++ {
		if o.ID.Reference(number) == reference {
			return number
		}
	}
	return 0
}

func (o *Operation) claimed(notice Notice) *Known {
	return o.Attempts[notice.Attempt-1].find(notice.Claim.ID)
}

// confirmed reports whether believing the notice would change nothing.
func (o *Operation) confirmed(notice Notice) bool {
	known := o.claimed(notice)
	claim := notice.Claim
	claim.Handle = "" // it only helps a read find the transaction
	return known != nil && known.merged(claim) == *known
}

// concernsMoney reports whether, if the notice is true, money has moved in a
// way that is not yet recorded.
func (o *Operation) concernsMoney(notice Notice) bool {
	if o.confirmed(notice) {
		return false
	}
	claim := notice.Claim
	if claim.Status == Pending || claim.Status.Unpaid() {
		known := o.claimed(notice)
		return claim.Undoes && known != nil && known.Status == Succeeded
	}
	return true
}

// expireNotices stops waiting for the status to catch up with old callbacks.
func (o *Operation) expireNotices(now time.Time) {
	for _, notice := range o.Notices {
		limit := notice.At.Add(noticeLimit)
		reviewed := slices.ContainsFunc(o.Reviews, func(r Review) bool {
			return r.Reason == CallbackUnconfirmed && r.Operator != "" && !r.ClosedAt.Before(limit)
		})
		if !reviewed && !now.Before(limit) && o.concernsMoney(notice) {
			o.flag(CallbackUnconfirmed, now)
		}
	}
	// A notice leaves only after a read has worked, however long we or the gateway were down.
	o.Notices = slices.DeleteFunc(o.Notices, func(n Notice) bool { return !o.SureAt.Before(n.At.Add(noticeLimit)) })
}

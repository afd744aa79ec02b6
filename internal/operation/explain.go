package operation

import (
	"fmt"
	"strings"
	"time"
)

// Summary names the operation in one line. Like Explain, it holds no text from
// a customer or a gateway, so it may be shown in Temporal UI.
func (o *Operation) Summary() string {
	what := fmt.Sprintf("%s of %s", o.Kind, o.Amount)
	switch {
	case o.Kind == Charge:
		what = fmt.Sprintf("payment of %s by %s", o.Amount, o.Details.Method.Channel())
	case o.PaymentID != "":
		what += " on " + string(o.PaymentID)
	}
	return strings.ToUpper(what[:1]) + what[1:] + " at " + o.Current().Provider
}

// Explain says in plain words what was sent, what the gateway said, why we are
// or are not sending again, and what happens next. Each is a line of a Markdown list.
func (o *Operation) Explain(now time.Time) string {
	step := o.Next(now)
	if step.Action == DoNothing && !o.Reviews.AnyOpen() {
		return fmt.Sprintf("It is **%s**, by the gateway's word or an operator's. Nothing is left to do.", o.Status)
	}
	lines := []string{"**Status:** " + string(o.Status)}
	if o.Reviews.AnyOpen() {
		lines[0] += ", and needs review: `" + string(o.Reviews.Gravest().Reason) + "`"
	}
	lines = append(lines, "**Sent:** "+o.explainSends(), "**The gateway says:** "+o.explainEvidence())
	if !o.Status.Definite() {
		lines = append(lines, "**Sending again:** "+o.decideSend(now).reason)
	}
	switch step.Action {
	case DoSend:
		lines = append(lines, "**Next:** send at "+clock(step.At))
	case DoRead:
		lines = append(lines, "**Next:** read the status at "+clock(step.At)+". The signal `recheck` reads it now")
	default:
	}
	return "- " + strings.Join(lines, "\n- ")
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

var outcomeWords = map[Outcome]string{
	InFlight:     "has had no reply",
	Acknowledged: "was answered",
	Refused:      "was refused",
	NotSent:      "never reached the gateway",
	Conflict:     "was told that the reference exists already",
	Unknown:      "got no readable reply, so it may or may not have moved money",
}

func (o *Operation) explainSends() string {
	calls := o.Current().AllSends()
	if len(calls) == 0 {
		return "nothing yet"
	}
	last := calls[len(calls)-1]
	return fmt.Sprintf("%d request(s) to %s under `%s`. The last, at %s, %s",
		len(calls), o.Current().Provider, o.ID.Reference(len(o.Attempts)), clock(last.At), outcomeWords[last.Outcome])
}

func (o *Operation) explainEvidence() string {
	var said []string
	for ref, tracked := range o.Subject().Attempts.transactions() {
		said = append(said, fmt.Sprintf("a transaction under attempt %d is %s", ref.Attempt, tracked.Status))
	}
	if absent := o.Current().NotFound; absent.NoStatusCall && len(said) == 0 {
		said = append(said, "it cannot be asked, and has sent nothing")
	} else if absent.Reads > 0 && len(said) == 0 {
		said = append(said, fmt.Sprintf("not found, %d time(s), which is no proof: the request may still land", absent.Reads))
	}
	if o.LastGoodReadAt.Before(o.LastReadAt) {
		said = append(said, "the last read, at "+clock(o.LastReadAt)+", failed")
	}
	if len(o.Hints) > 0 {
		said = append(said, "a callback says more, and waits for the status to confirm it")
	}
	if len(said) == 0 {
		return "nothing yet"
	}
	return strings.Join(said, "; ")
}

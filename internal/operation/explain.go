package operation

import (
	"fmt"
	"strings"
	"time"
)

// Summary describes the operation in one line. Like Explain, it has no text from a payer or a gateway, so Temporal UI may show it.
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

// Explain returns a Markdown list of what was sent, what the gateway said, whether Sekali will resend, and what happens next.
func (o *Operation) Explain(now time.Time) string {
	step := o.WorkflowStep(now)
	if o.Next(now).Action == DoNothing && !o.Reviews.AnyOpen() {
		return fmt.Sprintf("It is **%s**, by the gateway's word or an operator's. Nothing is left to do.", o.Status)
	}
	lines := []string{"**Status:** " + string(o.Status)}
	if o.Reviews.AnyOpen() {
		lines[0] += ", and needs review: `" + string(o.Reviews.MostSerious().Reason) + "`"
	}
	lines = append(lines, "**Sent:** "+o.explainSends(), "**The gateway says:** "+o.explainEvidence())
	if !o.Status.Definite() {
		lines = append(lines, "**Sending again:** "+o.decideSend(now).reason)
	}
	if !o.PollAt().IsZero() {
		lines = append(lines, "**Polls:** Sekali reads the status outside this workflow, and signals if there is news. The timeline counts those reads")
	}
	switch step.Action {
	case DoSend:
		lines = append(lines, "**Next:** send at "+formatTime(step.At))
	case DoRead:
		lines = append(lines, "**Next:** read the status at "+formatTime(step.At)+". The signal `recheck` reads it now")
	default:
	}
	return "- " + strings.Join(lines, "\n- ")
}

var outcomeWords = map[Outcome]string{
	InFlight:     "has had no reply",
	Acknowledged: "was answered",
	Refused:      "was refused",
	NotSent:      "never reached the gateway",
	Conflict:     "was told that the reference exists already",
	Unknown:      "got no readable reply, so it may or may not have moved money",
}

func (o *Operation) explainSends() string {
	sends := o.Current().AllSends()
	if len(sends) == 0 {
		return "nothing yet"
	}
	last := sends[len(sends)-1]
	return fmt.Sprintf("%d request(s) to %s under `%s`. The last, at %s, %s",
		len(sends), o.Current().Provider, o.ID.Reference(len(o.Attempts)), formatTime(last.At), outcomeWords[last.Outcome])
}

func (o *Operation) explainEvidence() string {
	var said []string
	for ref, tracked := range o.Subject().Attempts.transactions() {
		said = append(said, fmt.Sprintf("a transaction under attempt %d is %s", ref.Attempt, tracked.Status))
	}
	if notFound := o.Current().NotFound; notFound.NoStatusCall && len(said) == 0 {
		said = append(said, "it cannot be asked, and has sent nothing")
	} else if notFound.Reads > 0 && len(said) == 0 {
		said = append(said, fmt.Sprintf("not found, %d time(s), which is no proof: the request may still land", notFound.Reads))
	}
	if o.LastGoodReadAt.Before(o.LastReadAt) {
		said = append(said, "the last read, at "+formatTime(o.LastReadAt)+", failed")
	}
	if len(o.Hints) > 0 {
		said = append(said, "a callback says more, and waits for the status to confirm it")
	}
	if len(said) == 0 {
		return "nothing yet"
	}
	return strings.Join(said, "; ")
}

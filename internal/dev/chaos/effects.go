package chaos

import (
	"context"
	"time"
)

// These faults prove nothing unless they meet traffic, so a run counts their effects too.
const (
	readOnly           = "database_read_only"
	stalled            = "database_stalled"
	silenced           = "connection_silenced"
	restored           = "restore"
	connectionsRefused = "account_refuses_connections"
	credentialsRefused = "account_refuses_credentials"
	decided            = "operator_decides"
	decidedTogether    = "two_operators_decide"
)

// Effect says how often a fault happened, and what came of it.
type Effect struct {
	Fault    string `json:"fault"`
	Happened int    `json:"happened"`
	Effects  int    `json:"effects"`
	// Counting says what Effects counts.
	Counting string `json:"counting"`
}

var effects = []Effect{
	{Fault: readOnly, Counting: "requests that got 503"},
	{Fault: stalled, Counting: "commits held past their timeout"},
	{Fault: silenced, Counting: "sessions left holding their locks"},
	{Fault: restored, Counting: "operations lost or set back"},
	{Fault: connectionsRefused, Counting: "operations that failed over"},
	{Fault: credentialsRefused, Counting: "operations that failed over"},
	{Fault: decided, Counting: "decisions accepted"},
	{Fault: decidedTogether, Counting: "second operators told who had decided"},
}

// untested says, in a sentence each, which faults a run proves nothing about.
func untested(effects []Effect) []string {
	sentences := []string{}
	for _, e := range effects {
		if e.Happened == 0 {
			sentences = append(sentences, e.Fault+" never happened.")
		} else if e.Effects == 0 {
			sentences = append(sentences, e.Fault+" had no effect: there were no "+e.Counting+".")
		}
	}
	return sentences
}

func (w *world) countEffects(fault string, count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.effects[fault] += count
}

func (w *world) tallyEffects() []Effect {
	tally := make([]Effect, len(effects))
	for i, e := range effects {
		e.Happened, e.Effects = w.faults[e.Fault], w.effects[e.Fault]
		tally[i] = e
	}
	return tally
}

// awaitTraffic waits until a fault has met enough of it, but not for long.
func awaitTraffic(ctx context.Context, enough func() bool) {
	for deadline := time.Now().Add(trafficWait); !enough() && time.Now().Before(deadline) && sleep(ctx, 250*time.Millisecond); {
	}
}

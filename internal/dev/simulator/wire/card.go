package wire

import (
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
)

// Card is what the words in a test token ask for. It never holds the token.
type Card struct {
	Invalid bool `json:"invalid,omitempty"`
	Deny    bool `json:"deny,omitempty"`
	Fraud   bool `json:"fraud,omitempty"`
	Failure bool `json:"failure,omitempty"`
	// Review leaves the charge undecided, with nothing for the payer to do.
	Review    bool `json:"review,omitempty"`
	ThreeDS   bool `json:"three_ds,omitempty"`
	NoCapture bool `json:"no_capture,omitempty"`
}

// ReadCard reads a token's words, which mean the same at every provider.
func ReadCard(token string) Card {
	has := func(word string) bool { return strings.Contains(token, word) }
	return Card{
		Invalid: token == "" || has("invalid"), Deny: has("deny"), Fraud: has("fraud"), Failure: has("failure"),
		Review: has("challenge"), ThreeDS: has("3ds"), NoCapture: has("nocapture"),
	}
}

// Outcome is the state that the card ends in, given the one for an approval.
func (c Card) Outcome(approved engine.State) engine.State {
	switch {
	case c.Deny, c.Fraud:
		return engine.StateDenied
	case c.Failure:
		return engine.StateFailed
	default:
		return approved
	}
}

// Charge gives a charge's state now, and its state once any 3DS or review is over.
func (c Card) Charge(manualCapture bool) (now, whenPaid engine.State) {
	if whenPaid = c.Outcome(engine.StateSettled); manualCapture {
		whenPaid = c.Outcome(engine.StateAuthorized)
	}
	if c.ThreeDS || c.Review {
		return engine.StatePending, whenPaid
	}
	return whenPaid, whenPaid
}

package midtrans

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const savedTokenPrefix = "saved-"

// card is what a test token and its request decided. It never holds the token.
type card struct {
	// Outcome is the state after the charge, or after 3DS.
	Outcome        engine.State `json:"outcome"`
	Bank           string       `json:"bank"`
	Preauthorized  bool         `json:"preauthorized,omitempty"`
	ThreeDS        bool         `json:"three_ds,omitempty"`
	Fraudulent     bool         `json:"fraudulent,omitempty"`
	RefusesCapture bool         `json:"refuses_capture,omitempty"`
	SavedToken     string       `json:"saved_token,omitempty"`
}

// approved is the state of a card that the bank and the fraud check accept.
func (c card) approved() engine.State {
	if c.Preauthorized {
		return engine.StateAuthorized
	}
	return engine.StateCaptured
}

func tokenUsable(b *engine.Book, token string) bool {
	return !wire.ReadCard(token).Invalid && !b.TokenSpent(token)
}

// useCard spends the request's token and reads the outcome from its words.
func (c *charge) useCard(b *engine.Book) card {
	request := c.CreditCard
	token := request.TokenID
	if !strings.HasPrefix(token, savedTokenPrefix) {
		b.SpendToken(token)
	}
	words := wire.ReadCard(token)
	used := card{
		Bank:           cmp.Or(request.Bank, "bca"),
		Preauthorized:  request.Type == "authorize",
		ThreeDS:        request.Authentication || words.ThreeDS,
		Fraudulent:     words.Fraud,
		RefusesCapture: words.NoCapture,
	}
	if used.Outcome = words.Outcome(used.approved()); words.Review && used.Outcome.Live() {
		used.Outcome = engine.StateChallenged
	}
	if request.SaveTokenID {
		// Upper case, so it cannot spell a word that picks an outcome.
		used.SavedToken = savedTokenPrefix + rand.Text()
	}
	return used
}

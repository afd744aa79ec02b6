package paypal

import (
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	// testCardNumber is the card in PayPal's examples for the vault.
	testCardNumber   = "4111111111111111"
	setupTokenPrefix = "SETUP"
)

type vaultRequest struct {
	Source struct {
		Card struct {
			Number string `json:"number"`
			Expiry string `json:"expiry"`
			Name   string `json:"name"`
		} `json:"card"`
		Token struct {
			ID   string `json:"id"`
			Type string `json:"type"`
		} `json:"token"`
	} `json:"payment_source"`
}

type vaultToken struct {
	ID     string `json:"id"`
	Status string `json:"status,omitempty"`
}

// parseSetupToken approves PayPal's published test card with no verification, and refuses any other card.
func parseSetupToken(in wire.Incoming) engine.Request {
	request, err := wire.Decode[vaultRequest](in.Body)
	return engine.Request{Call: engine.CallCreate, Process: func(b *engine.Book) engine.Reply {
		switch card := request.Source.Card; {
		case err != nil:
			return *undecodable(err)
		case card.Number != testCardNumber || card.Expiry < b.Now.Format("2006-01"):
			return *malformed("INVALID_PARAMETER_VALUE", "/payment_source/card")
		}
		return wire.JSON(http.StatusCreated, "", vaultToken{b.NewID(setupTokenPrefix + "############"), "APPROVED"})
	}}
}

// parsePaymentToken exchanges a setup token for the ID that an order takes as vault_id.
func parsePaymentToken(in wire.Incoming) engine.Request {
	request, err := wire.Decode[vaultRequest](in.Body)
	return engine.Request{Call: engine.CallCreate, Process: func(b *engine.Book) engine.Reply {
		switch token := request.Source.Token; {
		case err != nil:
			return *undecodable(err)
		case token.Type != "SETUP_TOKEN" || !strings.HasPrefix(token.ID, setupTokenPrefix):
			return notFound()
		}
		return wire.JSON(http.StatusCreated, "", vaultToken{ID: b.NewID("VAULT##########")})
	}}
}

package paypal

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

const (
	// simulatorClientPrefix starts the simulator's client IDs. PayPal's own are random text.
	simulatorClientPrefix = "sb-client-"
	// testCardNumber is the card in PayPal's examples for the sandbox's vault.
	testCardNumber = "4111111111111111"
)

var sandbox = gateway.Sandbox{
	Recording: gateway.RecordingRules{
		Fields: strings.Fields(`id intent status status_details.reason amount.value amount.currency_code custom_id invoice_id
			create_time update_time expiration_time links.rel links.method details.issue name`),
		Parents: []string{
			"purchase_units.", "purchase_units.payments.authorizations.", "purchase_units.payments.captures.", "purchase_units.payments.refunds.",
		},
		Credentials: `{"client_id": "example-client", "client_secret": "example-secret", "webhook_id": "example-webhook"}`,
		SignInPath:  tokenPath, SignInReply: `{"access_token": "example-access-token", "expires_in": 3600}`,
	},
}

// CheckSandbox relies on the address, because the credentials do not show their mode. Any other address could be a proxy to live PayPal.
func (c *client) CheckSandbox() error {
	switch {
	case gateway.SameHost(c.baseURL, liveURL):
		return gateway.ErrLiveAddress
	case gateway.SameHost(c.baseURL, sandboxURL), strings.HasPrefix(c.clientID, simulatorClientPrefix):
		return nil
	default:
		return errors.New("the base URL is not PayPal's sandbox, and the credentials do not show whether they are live")
	}
}

// vaultSource is what to put in the vault: first a card, and then the setup token that PayPal gave for that card.
type vaultSource struct {
	Card  vaultCard  `json:"card,omitzero"`
	Token setupToken `json:"token,omitzero"`
}

type vaultCard struct {
	Number string `json:"number"`
	Expiry string `json:"expiry"`
	Name   string `json:"name"`
}

type setupToken struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

// TestCard puts PayPal's test card in the vault. It asks for no verification, so no payer is needed.
func (c *client) TestCard(ctx context.Context) (string, error) {
	card := vaultCard{Number: testCardNumber, Expiry: c.now().AddDate(2, 0, 0).Format("2006-01"), Name: "Test Payer"}
	setup, err := c.addToVault(ctx, "setup-tokens", vaultSource{Card: card})
	if err != nil {
		return "", err
	}
	return c.addToVault(ctx, "payment-tokens", vaultSource{Token: setupToken{ID: setup, Type: "SETUP_TOKEN"}})
}

func (c *client) addToVault(ctx context.Context, collection string, source vaultSource) (id string, _ error) {
	body, err := wire.Encode(struct {
		Source vaultSource `json:"payment_source"`
	}{source})
	if err != nil {
		return "", err
	}
	response, err := c.roundTripWithToken(ctx, request{method: http.MethodPost, path: "/v3/vault/" + collection, key: rand.Text(), body: body})
	if err != nil {
		return "", err
	}
	o, err := decodeObject(response)
	return string(o.ID), err
}

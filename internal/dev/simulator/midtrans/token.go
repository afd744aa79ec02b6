package midtrans

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	clientKeyPrefix = "SB-Mid-client-"
	// testCardNumber is the Visa card that Midtrans's sandbox accepts.
	testCardNumber = "4811111111111114"
)

// cardToken gives a one-time token for Midtrans's published test card, and refuses any other card. The call takes a client key
// and no server key, so it belongs to no merchant and no fault applies to it.
func cardToken(query url.Values) engine.Reply {
	switch {
	case !strings.HasPrefix(query.Get("client_key"), clientKeyPrefix):
		return refusal{code: http.StatusUnauthorized}.reply(false)
	case query.Get("card_number") != testCardNumber:
		return invalid("card_number is not the sandbox's test card").reply(false)
	case query.Get("card_cvv") == "" || query.Get("card_exp_month") == "" || query.Get("card_exp_year") == "":
		return invalid("card_cvv, card_exp_month and card_exp_year are required").reply(false)
	}
	return wire.JSON(http.StatusOK, "200", struct {
		StatusCode    string `json:"status_code"`
		StatusMessage string `json:"status_message"`
		TokenID       string `json:"token_id"`
	}{"200", "Credit card token is created as Token ID.", engine.NewID("48111111-1114-########-####-####-####-############")})
}

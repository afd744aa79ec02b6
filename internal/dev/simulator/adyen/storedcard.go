package adyen

import (
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

type encryptedCard struct {
	Type         string `json:"type"`
	Number       string `json:"encryptedCardNumber"`
	ExpiryMonth  string `json:"encryptedExpiryMonth"`
	ExpiryYear   string `json:"encryptedExpiryYear"`
	SecurityCode string `json:"encryptedSecurityCode"`
}

// testCard is the card in Adyen's own example of storing a card.
var testCard = encryptedCard{methodCard, "test_4111111111111111", "test_03", "test_2030", "test_737"}

// parseStoreCard gives an ID for Adyen's published test card, and refuses any other card.
func parseStoreCard(in wire.Incoming) engine.Request {
	request, err := wire.Decode[struct {
		MerchantAccount string        `json:"merchantAccount"`
		Shopper         string        `json:"shopperReference"`
		RecurringModel  string        `json:"recurringProcessingModel"`
		Card            encryptedCard `json:"paymentMethod"`
	}](in.Body, "shopperEmail", "shopperIP")
	return engine.Request{Call: engine.CallCreate, Process: func(b *engine.Book) engine.Reply {
		switch refused := checkCommon(b, err, request.MerchantAccount, ""); {
		case refused != nil:
			return *refused
		case request.Shopper == "" || request.RecurringModel == "":
			return malformed("shopperReference and recurringProcessingModel are required")
		case request.Card != testCard:
			return *invalid("101", "Invalid card number")
		}
		return wire.JSON(http.StatusCreated, "", struct {
			ID      string `json:"id"`
			Shopper string `json:"shopperReference"`
			Type    string `json:"type"`
		}{b.NewID(pspFormat), request.Shopper, methodCard})
	}}
}

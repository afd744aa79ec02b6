package paypal

import (
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// These are the lengths that PayPal's OpenAPI file allows. PayPal shows no more of a description than maxDescription.
const (
	maxDescription   = 127
	minCardReturnURL = 10
	maxCardReturnURL = 4000
)

var (
	errInvalidID   = errors.New("invalid PayPal ID")
	errUnsupported = errors.New("the PayPal adapter has no such call")
)

// requestBody is the body of any request to create, complete, capture or refund.
type requestBody struct {
	Intent string        `json:"intent,omitzero"`
	Units  []requestBody `json:"purchase_units,omitzero"`
	Source source        `json:"payment_source,omitzero"`

	Amount       amount `json:"amount,omitzero"`
	CustomID     string `json:"custom_id,omitzero"`
	InvoiceID    string `json:"invoice_id,omitzero"`
	Description  string `json:"description,omitzero"`
	FinalCapture bool   `json:"final_capture,omitzero"`
}

type source struct {
	Wallet instrument `json:"paypal,omitzero"`
	Card   instrument `json:"card,omitzero"`
}

type instrument struct {
	VaultID    string     `json:"vault_id,omitzero"`
	Experience experience `json:"experience_context,omitzero"`
	Attributes struct {
		Verification struct {
			Method string `json:"method"`
		} `json:"verification"`
	} `json:"attributes,omitzero"`
}

type experience struct {
	ReturnURL string `json:"return_url"`
	CancelURL string `json:"cancel_url"`
	Action    string `json:"user_action,omitzero"`
	Shipping  string `json:"shipping_preference,omitzero"`
}

// fitReturnURL returns "" for an address that PayPal would refuse.
func fitReturnURL(details operation.Details) string {
	address := wire.URI(details.ReturnURL)
	if details.Method.Type == operation.Card {
		return wire.Within(address, minCardReturnURL, maxCardReturnURL)
	}
	return address
}

// checkReturnURL refuses an unusable return URL only with 3DS. Any other card payment can leave the URL out.
func checkReturnURL(details operation.Details) *gateway.FieldRefusal {
	if details.Method.ThreeDS && fitReturnURL(details) == "" {
		return gateway.Refuse("return_url", "must have %d to %d characters, once percent-encoded, for three_ds at paypal", minCardReturnURL, maxCardReturnURL)
	}
	return nil
}

// fittedDetails returns the details in the form that PayPal accepts.
// The merchant's order ID starts the description, because that is the only free field that PayPal's dashboard and reports show.
func fittedDetails(call gateway.Call) operation.Details {
	details := call.Details
	if call.Version == 0 {
		details.Description = wire.Cut(strings.Join(strings.Fields(details.Description), " "), maxDescription)
		return details
	}
	details.Description = wire.CutBytes(wire.Line(call.OrderID+" "+details.Description), maxDescription)
	details.ReturnURL = fitReturnURL(details)
	return details
}

func requestFor(call gateway.Call) (request, error) {
	call.Details = fittedDetails(call)
	sum, err := writeAmount(call.Amount)
	switch {
	case call.Kind == operation.Cancel:
		return postRequest(call, authorizationsPath, call.Target.Handle, "void", nil)
	case err != nil:
		return request{}, err
	case call.Kind == operation.Capture:
		return postRequest(call, authorizationsPath, call.Target.Handle, "capture", &requestBody{Amount: sum, FinalCapture: true})
	case call.Kind == operation.Refund:
		return postRequest(call, capturesPath, call.Target.Handle, "refund", &requestBody{Amount: sum, CustomID: call.Reference, InvoiceID: invoiceID(call.Reference)})
	case call.Kind != operation.Charge:
		return request{}, errUnsupported
	case call.LaterCall == "":
		return createRequest(call, sum)
	case call.Details.ManualCapture:
		return postRequest(call, ordersPath, call.Target.ID, "authorize", &requestBody{Source: cardOf(call)})
	default:
		return postRequest(call, ordersPath, call.Target.ID, "capture", &requestBody{Source: cardOf(call)})
	}
}

func postRequest(call gateway.Call, collection, id, action string, content *requestBody) (request, error) {
	r := request{method: http.MethodPost, path: collection + "/" + id + "/" + action, key: call.Key, vaultID: call.Token}
	var err error
	if !wire.Text(id).IsID() {
		err = errInvalidID
	} else if content != nil {
		r.body, err = wire.Encode(content)
	}
	return r, err
}

// invoiceID is the same for every attempt of an operation, so that PayPal refuses to let a second attempt be paid.
func invoiceID(reference string) string {
	if id, ours := operation.FromReference(reference); ours {
		return string(id)
	}
	return reference
}

// createRequest creates an order without a card. PayPal would charge a card at once, before Sekali had stored the order's ID.
func createRequest(call gateway.Call, sum amount) (request, error) {
	details := call.Details
	order := requestBody{Intent: "CAPTURE", Units: []requestBody{{
		Amount: sum, CustomID: call.Reference, InvoiceID: invoiceID(call.Reference),
		Description: details.Description,
	}}}
	if details.ManualCapture {
		order.Intent = "AUTHORIZE"
	}
	if details.Method.Type == operation.PayPal {
		order.Source.Wallet.Experience = experience{ReturnURL: details.ReturnURL, CancelURL: details.ReturnURL, Action: "PAY_NOW", Shipping: "NO_SHIPPING"}
	}
	encoded, err := wire.Encode(order)
	return request{method: http.MethodPost, path: ordersPath, key: call.Key, body: encoded}, err
}

// cardOf returns the card only for chargeCall. After the payer has approved, the order already has its payment source.
func cardOf(call gateway.Call) source {
	if call.LaterCall != chargeCall {
		return source{}
	}
	card := instrument{VaultID: call.Token, Experience: experience{ReturnURL: call.Details.ReturnURL, CancelURL: call.Details.ReturnURL}}
	if call.Details.Method.ThreeDS {
		card.Attributes.Verification.Method = "SCA_ALWAYS"
	}
	return source{Card: card}
}

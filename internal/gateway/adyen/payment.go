package adyen

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// noReturnURL fills a field that Adyen requires even when nobody is redirected.
const noReturnURL = "https://return.invalid/"

// These are the lengths that Adyen's OpenAPI file allows.
const (
	maxEmail          = 256
	maxReturnURL      = 1024
	maxOrderReference = 1000
)

type paymentRequest struct {
	MerchantAccount string       `json:"merchantAccount"`
	Reference       string       `json:"reference"`
	OrderID         string       `json:"merchantOrderReference,omitempty"`
	Amount          amount       `json:"amount"`
	Method          storedMethod `json:"paymentMethod"`
	Shopper         string       `json:"shopperReference"`
	Email           string       `json:"shopperEmail,omitempty"`
	Interaction     string       `json:"shopperInteraction"`
	RecurringModel  string       `json:"recurringProcessingModel"`
	ReturnURL       string       `json:"returnUrl"`
	Additional      struct {
		ManualCapture string `json:"manualCapture"`
	} `json:"additionalData"`
	Authentication struct {
		Attempt string `json:"attemptAuthentication"`
	} `json:"authenticationData,omitzero"`
}

type storedMethod struct {
	Type string `json:"type"`
	ID   string `json:"storedPaymentMethodId"`
}

// Send implements gateway.Gateway.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	if call.Kind == operation.Charge && call.LaterCall == "" {
		return c.authorize(ctx, call)
	}
	return c.modify(ctx, call)
}

// authorize always asks Adyen for an authorization without a capture.
// So an authorization that Sekali never learns about takes no money, and every payment succeeds through a CAPTURE callback.
func (c *client) authorize(ctx context.Context, call gateway.Call) operation.Reply {
	// A shopper reference is the merchant's own text and may contain colons, so split the token at its last colon.
	shopper, storedMethodID, _ := strings.CutLast(call.Token, ":")
	if shopper == "" || storedMethodID == "" {
		return operation.Reply{Outcome: operation.Refused, Code: operation.InvalidToken,
			Detail: "At Adyen, method.token must be the shopperReference, a colon, and the storedPaymentMethodId."}
	}
	if refusal := refuseThreeDS(call.Details); refusal != nil && call.Version > 0 {
		return gateway.ReplyForUnsendable(fmt.Errorf("%s %s", refusal.Param, refusal.Reason))
	}
	asked, err := amountOf(call.Amount)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	body := paymentRequest{
		MerchantAccount: c.merchantAccount, Reference: call.Reference, Amount: asked,
		Method: storedMethod{"scheme", storedMethodID}, Shopper: shopper, Email: call.Details.Customer.Email,
		Interaction: "ContAuth", RecurringModel: "CardOnFile", ReturnURL: cmp.Or(call.Details.ReturnURL, noReturnURL),
	}
	body.Additional.ManualCapture = "true"
	switch {
	case call.Version > 0:
		body.OrderID, body.Email = wire.Cut(wire.Line(call.OrderID), maxOrderReference), wire.Email(body.Email, maxEmail)
		body.ReturnURL = cmp.Or(wire.Within(wire.URI(body.ReturnURL), 1, maxReturnURL), noReturnURL)
	case call.Details.Method.ThreeDS: // Only version 0 accepted three_ds.
		body.Authentication.Attempt = "always"
	}
	r := request[paymentRequest]{path: "/payments", key: call.Key, body: body, secrets: []string{body.Method.ID}}
	return c.post(ctx, r, func(b replyBody) operation.Reply { return b.authorizationReply(call) })
}

// authorizationReply reads Adyen's reply to an authorization. Adyen reports a refused card with HTTP 200 too.
func (b replyBody) authorizationReply(call gateway.Call) operation.Reply {
	t := operation.Transaction{ID: string(b.PSPReference), Status: operation.Pending, Amount: call.Amount}
	if b.Amount.Value != (reportedAmount{}) {
		t.Amount = b.Amount.Value.money()
	}
	if b.PSPReference == "" && b.ResultCode != "Authorised" {
		t.ID, t.TemporaryID = call.Reference, true
	} else if !b.PSPReference.IsID() {
		return unknownReply("the answer has no usable pspReference")
	}
	if b.Reference != "" && string(b.Reference) != call.Reference {
		return unknownReply("the answer is about another reference")
	}
	switch b.ResultCode {
	case "Authorised":
		t.Status, t.Stage = operation.Authorized, stageAuthorized
	case "Refused":
		t.Status, t.Failure = operation.Failed, operation.Failure{Code: operation.Declined, Message: cmp.Or(string(b.Refusal), refusedMessage)}
	case "Error":
		t.Status, t.Failure = operation.Failed, operation.Failure{Code: operation.ProcessingError, Message: cmp.Or(string(b.Refusal), "Adyen reports an error.")}
	case "Cancelled":
		t.Status = operation.Canceled
	case "Received", "Pending":
		t.AwaitsGateway = true
	case "RedirectShopper", "IdentifyShopper", "ChallengeShopper", "PresentToShopper":
		t.NextAction, t.Failure = b.Action.Value.nextAction()
	default:
		return unknownReply("the answer has a resultCode that we do not know")
	}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t}
}

// nextAction returns the redirect for the payer. If Adyen asks for any other step, it returns the reason to fail the payment.
func (a action) nextAction() (operation.NextAction, operation.Failure) {
	if url := a.URL.Code(); a.Type == "redirect" && a.Method == http.MethodGet && strings.HasPrefix(url, "http") {
		return operation.NextAction{Type: operation.ActionRedirect, URL: url}, operation.Failure{}
	}
	return operation.NextAction{}, operation.Failure{Code: operation.GatewayRefused, Message: "Adyen asked the payer for a step that is not a plain redirect."}
}

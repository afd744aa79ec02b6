package xendit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/simulator/engine"
	"github.com/sekali/sekali/internal/simulator/wire"
)

// echoed is the part of a request that replies repeat.
type echoed struct {
	ReferenceID   string                     `json:"reference_id"`
	Type          string                     `json:"type"`
	Country       string                     `json:"country"`
	Currency      string                     `json:"currency"`
	RequestAmount amount                     `json:"request_amount"`
	CaptureMethod string                     `json:"capture_method"`
	ChannelCode   string                     `json:"channel_code"`
	Properties    map[string]json.RawMessage `json:"channel_properties,omitempty"`
	Description   string                     `json:"description,omitempty"`
	Metadata      map[string]json.RawMessage `json:"metadata,omitempty"`
}

type createRequest struct {
	echoed
	Token string `json:"payment_token_id"`
}

func parseCreate(in wire.Incoming) engine.Request {
	c, err := wire.Decode[createRequest](in.Body, "customer_id", "customer", "items", "shipping_information")
	c.CaptureMethod = cmp.Or(c.CaptureMethod, "AUTOMATIC")
	return engine.Request{Call: engine.CallCharge, Subject: c.ReferenceID, Process: func(b *engine.Book) engine.Reply {
		if err != nil {
			return invalid(err.Error())
		}
		if problem := cmp.Or(c.problem(), c.propertyProblem()); problem != "" {
			return invalid(problem)
		}
		return c.create(b, in.BaseURL(Name))
	}}
}

func (c createRequest) problem() string {
	rules, known := channels[c.ChannelCode]
	switch {
	case c.ReferenceID == "" || len(c.ReferenceID) > maxText:
		return "reference_id must have 1 to 255 characters"
	case c.Type != "PAY":
		return "type must be PAY, the only one that is simulated"
	case c.Country != "ID" || c.Currency != "IDR":
		return "country must be ID and currency IDR"
	case !known:
		return "channel_code is not supported"
	case c.RequestAmount == 0:
		return "request_amount is required"
	case c.CaptureMethod != "AUTOMATIC" && (c.CaptureMethod != "MANUAL" || c.ChannelCode != channelCards):
		return "capture_method must be AUTOMATIC, or MANUAL for cards"
	case c.Token == "" && c.ChannelCode == channelCards:
		return "payment_token_id is required for cards"
	case c.Token != "" && rules.codeFormat != "":
		return "payment_token_id is for cards and wallets"
	case len([]rune(c.Description)) > 1000 || len(c.Metadata) > 50:
		return "description may have 1000 characters, and metadata 50 keys"
	default:
		return ""
	}
}

func (c createRequest) propertyProblem() string {
	rules := channels[c.ChannelCode]
	for name := range c.Properties {
		if !wire.OneOf(name, rules.required+" "+rules.optional) {
			return fmt.Sprintf("channel_properties.%s is not allowed for %s", name, c.ChannelCode)
		}
	}
	for name := range strings.FieldsSeq(rules.required) {
		if c.Token == "" && c.text(name) == "" {
			return fmt.Sprintf("channel_properties.%s is required for %s", name, c.ChannelCode)
		}
	}
	if skip, given := c.Properties["skip_three_ds"]; given && !wire.OneOf(string(skip), "true false") {
		return "channel_properties.skip_three_ds must be a boolean"
	}
	return ""
}

// text returns a property, or "" if it is absent or not a string.
func (c createRequest) text(property string) (text string) {
	_ = json.Unmarshal(c.Properties[property], &text)
	return text
}

func (c createRequest) create(b *engine.Book, baseURL string) engine.Reply {
	rules, card := channels[c.ChannelCode], wire.ReadCard(c.Token)
	t := engine.Transaction{
		Provider: Name, Reference: c.ReferenceID, Channel: c.ChannelCode, State: engine.StatePending,
		Amount: int64(c.RequestAmount), Currency: c.Currency, ExpiresAt: b.Now.Add(rules.expiry),
	}
	if c.Properties["expires_at"] != nil {
		t.ExpiresAt, _ = time.Parse(time.RFC3339, c.text("expires_at")) // A bad one is zero, and so past.
	}
	switch {
	case !t.ExpiresAt.After(b.Now):
		return invalid("channel_properties.expires_at must be an ISO 8601 time in the future")
	case t.Amount < rules.min || t.Amount > rules.max:
		return badRequest("INVALID_VALUE_ERROR", fmt.Sprintf("request_amount must be from %d to %d", rules.min, rules.max))
	case c.Token != "" && card.Invalid:
		return badRequest("INVALID_TOKEN", "The payment token is invalid")
	case c.ChannelCode == channelCards && len(b.ByReference(c.ReferenceID)) > 0:
		// The schema gives the second code, which reads like "nothing exists".
		code := "DATA_NOT_FOUND"
		if b.TakeTurn("duplicate card") {
			code = "DUPLICATE_ERROR"
		}
		return refusal(http.StatusConflict, code, "Duplication is not allowed")
	}
	p := private{BaseURL: baseURL, Request: c.echoed}
	terms := engine.Terms{
		IDFormats: []string{"pr-" + uuidFormat, "py-" + uuidFormat}, CodeFormat: rules.codeFormat,
		WhenPaid:  engine.StateSettled,
		Lifetimes: engine.Lifetimes{Authorized: 7 * wire.Day, UnconfirmedRefund: engine.TransferTime},
	}
	if c.ChannelCode == channelCards {
		p.FailureCode = declines[c.RequestAmount]
		card.Deny = card.Deny || p.FailureCode != ""
		card.ThreeDS = card.ThreeDS || string(c.Properties["skip_three_ds"]) != "true"
	}
	if c.Token != "" {
		p.Card = card
		t.State, terms.WhenPaid = card.Charge(c.CaptureMethod == "MANUAL")
	}
	terms.Private = wire.Marshal(p)
	body := newView(terms, b.Open(t, terms).Current()).request()
	return wire.JSON(http.StatusCreated, body.Status, body)
}

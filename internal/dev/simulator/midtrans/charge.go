package midtrans

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	maxNotificationURLs = 3
	// unknownPhoneSuffix marks a phone number that has no OVO account.
	unknownPhoneSuffix = "000404"
)

var lifetimes = engine.Lifetimes{
	Challenged: day, Authorized: 7 * day, Captured: day, UnconfirmedRefund: time.Second,
}

// private is what the engine keeps for us beside a transaction.
type private struct {
	// BaseURL is where the charge reached us, for the URLs that we hand out.
	BaseURL  string `json:"base_url"`
	Echoed   echoed `json:"echoed,omitzero"`
	Acquirer string `json:"acquirer,omitempty"`
	Phone    string `json:"phone,omitempty"`
	Card     card   `json:"card,omitzero"`
	// FeeInMetadata picks one of the two places where a fee is explained.
	FeeInMetadata bool `json:"fee_in_metadata,omitempty"`
}

type charge struct {
	chargeRequest
	baseURL         string
	override, extra []string
}

func parseCharge(r *http.Request, body []byte) engine.Request {
	parsed, refused := decode[chargeRequest](body)
	c := &charge{
		chargeRequest: parsed,
		baseURL:       "http://" + r.Host + "/" + Name,
		override:      splitURLs(r.Header.Get("X-Override-Notification")),
		extra:         splitURLs(r.Header.Get("X-Append-Notification")),
	}
	if refused == nil {
		p := c.validate()
		p.unless(max(len(c.override), len(c.extra)) <= maxNotificationURLs, "a notification header has more than 3 URLs")
		if len(p) > 0 {
			refused = invalid(p...)
		}
	}
	request := engine.Request{
		Call: engine.CallCharge, Subject: c.TransactionDetails.OrderID, KeyWindow: keyWindow, Process: c.process,
	}
	if refused != nil {
		request.Process = refused.send
	}
	if channels[c.channel()].keyless {
		request.KeyWindow = 0
	}
	return request
}

func splitURLs(header string) []string {
	return strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *charge) process(b *engine.Book) engine.Reply {
	expiresAt, refused := c.expiresAt(b.Now)
	if refused = cmp.Or(refused, c.admit(b)); refused != nil {
		return refused.send(b)
	}
	amount, _ := wholeRupiah(c.TransactionDetails.GrossAmount)
	t := engine.Transaction{
		Provider: Name, Reference: c.TransactionDetails.OrderID, Channel: c.channel(),
		State: engine.StatePending, Amount: amount, Currency: "IDR", ExpiresAt: expiresAt,
	}
	terms := engine.Terms{
		CallbackURLs: c.callbackURLs(b.Settings().CallbackURL), CodeFormat: channels[t.Channel].codeFormat,
		WhenPaid: engine.StateSettled, Lifetimes: lifetimes,
	}
	details := private{BaseURL: c.baseURL, Echoed: c.echoed}
	switch t.Channel {
	case channelCard:
		details.Card = c.useCard(b)
		if terms.WhenPaid = details.Card.Outcome; !details.Card.ThreeDS {
			t.State, t.ExpiresAt = terms.WhenPaid, time.Time{}
		}
	case channelQRIS:
		details.Acquirer = cmp.Or(c.QRIS.Acquirer, acquirerGoPay)
	case channelOVO:
		details.Phone = c.OVO.PayerPhoneNumber
	}
	if fault, applies := b.Quirk(engine.CustomerFee); applies {
		t.Fee, details.FeeInMetadata = fault.Fee, b.TakeTurn("fee")
	}
	terms.Private = wire.Marshal(details)
	v := view{Transaction: b.Open(t, terms).Current(), private: details}
	return v.chargeReply()
}

// admit refuses a valid request that the merchant's present state rules out.
// The token comes first, so a resent card charge learns nothing about its order.
func (c *charge) admit(b *engine.Book) *refusal {
	switch name := c.channel(); {
	case name == channelCard && !tokenUsable(b, c.CreditCard.TokenID):
		return &refusal{code: errToken}
	case b.ReferenceInUse(c.TransactionDetails.OrderID):
		return &refusal{code: errDuplicate}
	case name == channelOVO && strings.HasSuffix(c.OVO.PayerPhoneNumber, unknownPhoneSuffix):
		return &refusal{code: errNotFound, message: "The phone number is not registered with OVO."}
	default:
		return nil
	}
}

func (c *charge) callbackURLs(dashboard string) []string {
	urls := c.override
	if len(urls) == 0 && dashboard != "" {
		urls = []string{dashboard}
	}
	return append(urls, c.extra...)
}

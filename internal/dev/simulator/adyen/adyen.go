// Package adyen simulates Adyen's Checkout API v72 from its documentation. It
// has no call that reads a payment. Where the documentation is silent, it takes
// the case that is harder on a client, or both cases in turn.
package adyen

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	// Name is the provider's URL prefix.
	Name = "adyen"

	keyPrefix    = "AQE-sim-"
	keyWindow    = 7 * wire.Day
	maxKeyLength = 64
	maxReference = 80
	maxReturnURL = 1024
	maxEmail     = 256
	pspFormat    = "SIM#############"
)

// Provider implements engine.Provider.
type Provider struct{}

var routes = []wire.Route{
	{Pattern: "POST /v72/paymentMethods", Parse: parseMethods},
	{Pattern: "POST /v72/storedPaymentMethods", Parse: parseStoreCard},
	{Pattern: "POST /v72/payments", Parse: parsePayment},
	{Pattern: "POST /v72/payments/details", Parse: parseDetails},
	{Pattern: "POST /v72/payments/*/captures", Parse: captures.parse},
	{Pattern: "POST /v72/payments/*/cancels", Parse: cancels.parse},
	{Pattern: "POST /v72/payments/*/refunds", Parse: refunds.parse},
	{Pattern: "POST /v72/payments/*/reversals", Parse: reversals.parse},
	{Pattern: "POST /v72/cancels", Parse: technicalCancels.parse},
}

// Name implements engine.Provider.
func (Provider) Name() string { return Name }

// RefundIDFormat implements engine.Provider.
func (Provider) RefundIDFormat() string { return pspFormat }

// Account implements engine.Provider.
func (Provider) Account(name string) (string, map[string]string) {
	key := keyPrefix + name
	return key, map[string]string{"api_key": key, "merchant_account": merchantAccount(key), "hmac_key": hmacKey(key)}
}

func merchantAccount(key string) string { return "Sim" + engine.MerchantID(key) + "ECOM" }

func hmacKey(key string) string { return strings.ToUpper(wire.Derive(key, "hmac key")) }

// Parse implements engine.Provider. A key replays its first answer whatever
// the body or path, and even if that answer was a refusal.
func (p Provider) Parse(r *http.Request, body []byte) engine.Request {
	request := wire.Dispatch(routes, r, body, refusal(http.StatusNotFound, "000", "validation", "Not found"))
	if request.Call == "" {
		return request
	}
	key, process := r.Header.Get("Idempotency-Key"), request.Process
	request.Secret, request.IdempotencyKey, request.KeyWindow, request.Stores500 = r.Header.Get("X-API-Key"), key, keyWindow, true
	request.Process = func(b *engine.Book) engine.Reply {
		reply := process(b)
		if reply.Replayable = reply.Header.Get(transientHeader) == ""; key != "" {
			reply = wire.WithHeader(reply, "Idempotency-Key", key)
		}
		return reply
	}
	switch {
	case !strings.HasPrefix(request.Secret, keyPrefix):
		request.Process, request.Immediate = nil, p.Error(http.StatusUnauthorized, false)
	case len(key) > maxKeyLength:
		request.Process = wire.Refuse(malformed("Idempotency-Key may have 64 characters"))
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		request.Process = wire.Refuse(malformed("Content-Type must be application/json"))
	}
	return request
}

// Error implements engine.Provider.
func (Provider) Error(status int, inBody bool) engine.Reply {
	var reply engine.Reply
	switch message := http.StatusText(status); {
	case status == http.StatusUnauthorized:
		reply = refusal(status, "000", "security", message)
	case status == http.StatusForbidden:
		reply = refusal(status, "010", "security", message)
	case status == http.StatusTooManyRequests:
		reply = transient(refusal(status, "705", "internal", message))
	case status == http.StatusServiceUnavailable:
		// Not marked transient: a scripted error may follow a request that had its effect.
		reply = refusal(status, "703", "internal", message)
	case status < http.StatusInternalServerError:
		reply = refusal(status, "702", "validation", message)
	default:
		reply = refusal(status, "903", "internal", message)
	}
	return wire.InBody(reply, inBody)
}

// KeyInUse implements engine.Provider. As a 422 it looks like a validation error.
func (Provider) KeyInUse(b *engine.Book) engine.Reply {
	status := http.StatusUnprocessableEntity
	if b.TakeTurn("key in use") {
		status = http.StatusConflict
	}
	return refusal(status, "704", "validation", "request already processed or in progress")
}

// RetryGaps implements engine.Provider, with the first two hours of Adyen's 30 days.
func (Provider) RetryGaps(status int) []time.Duration {
	const s, m = time.Second, time.Minute
	gaps := []time.Duration{9 * s, 18 * s, 27 * s, 2 * m, 5 * m, 10 * m, 15 * m, 30 * m, 60 * m, 120 * m, 240 * m}
	everyEightHoursForAMonth := slices.Repeat([]time.Duration{8 * time.Hour}, 90)
	return wire.RetryUnless2xx(status, append(gaps, everyEightHoursForAMonth...)...)
}

const transientHeader = "Transient-Error"

func transient(reply engine.Reply) engine.Reply {
	return wire.WithHeader(reply, transientHeader, "true")
}

func refusal(status int, code, kind, message string) engine.Reply {
	return wire.JSON(status, code, struct {
		Status  int    `json:"status"`
		Code    string `json:"errorCode"`
		Message string `json:"message"`
		Type    string `json:"errorType"`
		// PSPReference names the error, and no payment.
		PSPReference string `json:"pspReference"`
	}{status, code, message, kind, engine.NewID(pspFormat)})
}

func malformed(message string) engine.Reply {
	return refusal(http.StatusBadRequest, "702", "validation", message)
}

func invalid(code, message string) *engine.Reply {
	return new(refusal(http.StatusUnprocessableEntity, code, "validation", message))
}

// checkCommon refuses what is wrong in the same way for every call.
func checkCommon(b *engine.Book, decodeErr error, account, reference string) *engine.Reply {
	switch {
	case decodeErr != nil:
		return new(malformed(decodeErr.Error()))
	case account != merchantAccount(b.Secret()):
		return new(refusal(http.StatusForbidden, "901", "security", "Invalid Merchant Account"))
	case len(reference) > maxReference:
		return invalid("130", "Reference may have 80 characters")
	default:
		return nil
	}
}

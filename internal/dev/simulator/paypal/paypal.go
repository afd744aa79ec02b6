// Package paypal simulates PayPal's Orders v2 and Payments v2 from their
// documentation. Where that is silent, it takes the case that is harder on a client.
package paypal

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	// Name is the provider's URL prefix.
	Name = "paypal"

	clientPrefix = "sb-client-"
	tokenTime    = 9 * time.Hour
	maxKeyLength = 108
	keyHeader    = "PayPal-Request-Id"

	ordersPath         = "/v2/checkout/orders"
	authorizationsPath = "/v2/payments/authorizations"
	capturesPath       = "/v2/payments/captures"
	refundsPath        = "/v2/payments/refunds"
	disputesPath       = "/v1/customer/disputes"
)

// Provider implements engine.Provider.
type Provider struct{}

var routes = []wire.Route{
	{Pattern: "POST /v1/oauth2/token", Parse: parseToken},
	{Pattern: "POST /v1/notifications/verify-webhook-signature", Parse: parseVerify},
	{Pattern: "GET /v1/reporting/transactions", Parse: searchTransactions},
	{Pattern: "POST /v3/vault/setup-tokens", Parse: parseSetupToken},
	{Pattern: "POST /v3/vault/payment-tokens", Parse: parsePaymentToken},
	{Pattern: "POST " + ordersPath, Parse: parseCreate},
	{Pattern: "GET " + ordersPath + "/*", Parse: orders.read},
	{Pattern: "POST " + ordersPath + "/*/capture", Parse: parseComplete(intentCapture)},
	{Pattern: "POST " + ordersPath + "/*/authorize", Parse: parseComplete(intentAuthorize)},
	{Pattern: "GET " + authorizationsPath + "/*", Parse: authorizations.read},
	{Pattern: "POST " + authorizationsPath + "/*/capture", Parse: parseCapture},
	{Pattern: "POST " + authorizationsPath + "/*/void", Parse: parseVoid},
	{Pattern: "GET " + capturesPath + "/*", Parse: captures.read},
	{Pattern: "POST " + capturesPath + "/*/refund", Parse: parseRefund},
	{Pattern: "GET " + refundsPath + "/*", Parse: refunds.read},
	{Pattern: "GET " + disputesPath, Parse: listDisputes},
	{Pattern: "GET " + disputesPath + "/*", Parse: readDispute},
}

// Name implements engine.Provider.
func (Provider) Name() string { return Name }

// RefundIDFormat implements engine.Provider.
func (Provider) RefundIDFormat() string { return "1R###############" }

// Account implements engine.Provider. The client ID names the merchant.
func (Provider) Account(name string) (string, map[string]string) {
	id := clientPrefix + name
	return id, map[string]string{"client_id": id, "client_secret": clientSecret(id), "webhook_id": webhookID(id)}
}

func clientSecret(clientID string) string { return wire.Derive(clientID, "client secret") }

func webhookID(clientID string) string { return strings.ToUpper(wire.Derive(clientID, "webhook")[:17]) }

// Parse implements engine.Provider.
func (Provider) Parse(r *http.Request, body []byte) engine.Request {
	request := wire.Dispatch(routes, r, body, notFound())
	if request.Call == "" || request.Call == engine.CallToken {
		return request
	}
	// A key counts for one kind of call, whatever its object or body.
	request.IdempotencyKey, request.KeyScope = r.Header.Get(keyHeader), string(request.Call)+" "
	request.Immediate = refusal(http.StatusUnauthorized, "", "")
	request.Secret, request.ValidUntil = readToken(r.Header.Get("Authorization"))
	switch {
	case request.Secret == "":
		request.Process = nil
	case r.Method == http.MethodPost && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		request.Process = wire.Refuse(refusal(http.StatusUnsupportedMediaType, "", ""))
	case len(request.IdempotencyKey) > maxKeyLength:
		request.Process = wire.Refuse(*malformed("INVALID_STRING_LENGTH", keyHeader))
	}
	return request
}

// accessToken carries its owner and expiry, so that no list of tokens is kept.
func accessToken(clientID string, expiry int64) string {
	claims := fmt.Sprintf("A21.%s.%d", base64.RawURLEncoding.EncodeToString([]byte(clientID)), expiry)
	return claims + "." + wire.Derive(clientID, claims)
}

// readToken returns no client ID for anything but a token of ours.
func readToken(authorization string) (clientID string, expiry time.Time) {
	parts := strings.Split(authorization, ".")
	if len(parts) != 4 {
		return "", expiry
	}
	// Whatever fails to decode fails the comparison too.
	id, _ := base64.RawURLEncoding.DecodeString(parts[1])
	seconds, _ := strconv.ParseInt(parts[2], 10, 64)
	if authorization != "Bearer "+accessToken(string(id), seconds) {
		return "", expiry
	}
	return string(id), time.Unix(seconds, 0)
}

func parseToken(in wire.Incoming) engine.Request {
	refuse := func(status int, code string) engine.Reply {
		return wire.JSON(status, code, map[string]string{"error": code, "error_description": http.StatusText(status)})
	}
	id, secret, _ := in.BasicAuth()
	if !strings.HasPrefix(id, clientPrefix) || secret != clientSecret(id) {
		return engine.Request{Call: engine.CallToken, Immediate: refuse(http.StatusUnauthorized, "invalid_client")}
	}
	return engine.Request{Call: engine.CallToken, Secret: id, Process: func(b *engine.Book) engine.Reply {
		if form, err := url.ParseQuery(string(in.Body)); err != nil || form.Get("grant_type") != "client_credentials" {
			return refuse(http.StatusBadRequest, "unsupported_grant_type")
		}
		return wire.JSON(http.StatusOK, "", struct {
			Token     string `json:"access_token"`
			Type      string `json:"token_type"`
			ExpiresIn int    `json:"expires_in"`
		}{accessToken(id, b.Now.Add(tokenTime).Unix()), "Bearer", int(tokenTime.Seconds())})
	}}
}

// Error implements engine.Provider.
func (Provider) Error(status int, inBody bool) engine.Reply {
	return wire.InBody(refusal(status, "", ""), inBody)
}

// KeyInUse implements engine.Provider.
func (Provider) KeyInUse(*engine.Book) engine.Reply {
	return refusal(http.StatusConflict, "PREVIOUS_REQUEST_IN_PROGRESS", "")
}

// RetryGaps implements engine.Provider, with the first few of PayPal's 25.
func (Provider) RetryGaps(status int) []time.Duration {
	const m = time.Minute
	return wire.RetryUnless2xx(status, m, 2*m, 5*m, 10*m, 30*m, 60*m, 120*m)
}

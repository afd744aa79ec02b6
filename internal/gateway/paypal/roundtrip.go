package paypal

import (
	"context"
	"errors"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

const (
	tokenPath          = "/v1/oauth2/token"
	ordersPath         = "/v2/checkout/orders"
	authorizationsPath = "/v2/payments/authorizations"
	capturesPath       = "/v2/payments/captures"
	refundsPath        = "/v2/payments/refunds"
	disputesPath       = "/v1/customer/disputes"
)

var (
	errNotFound = errors.New("not found at PayPal")
	errOtherID  = errors.New("reply is about something else")
	errUnusable = errors.New("reply has no usable ID, status and amount")
)

// request is everything that a call to PayPal needs, except the access token.
type request struct {
	method, path, key string
	body              []byte
	// vaultID is hidden wherever PayPal quotes it.
	vaultID string
}

// roundTripWithToken makes one request. It first fetches an access token if there is no valid one.
func (c *client) roundTripWithToken(ctx context.Context, r request) (gateway.Response, error) {
	token, fresh, err := c.accessToken(ctx)
	if err != nil {
		return gateway.Response{}, err
	}
	header := http.Header{
		"Authorization": {"Bearer " + token.bearer}, "Content-Type": {"application/json"}, "Prefer": {"return=representation"},
	}
	if r.key != "" {
		header.Set("Paypal-Request-Id", r.key)
	}
	response, err := c.roundTrip(ctx, gateway.Request{Method: r.method, URL: c.baseURL + r.path, Header: header, Body: r.body}, token.bearer, r.vaultID)
	if response.Status == http.StatusUnauthorized {
		c.session.token.CompareAndSwap(token, nil)
	}
	switch rejected, ok := errors.AsType[*rejection](err); {
	case ok && rejected.Status == http.StatusUnauthorized && !fresh:
		// An old access token may have expired early. A 401 means that the account is refused only if the token is new.
		rejected.Meaning = gateway.TryLater
	case ok && rejected.Status == http.StatusForbidden && r.vaultID != "" && rejected.Name == "PERMISSION_DENIED":
		// PayPal may be denying access to the card. One payer's token must not mark the whole account as refused.
		rejected.Meaning = gateway.Unlisted
	}
	return response, err
}

// repeatableRoundTrip repeats the request with a new access token after a 401. Use it only for a request that changes nothing.
func (c *client) repeatableRoundTrip(ctx context.Context, r request) (gateway.Response, error) {
	response, err := c.roundTripWithToken(ctx, r)
	if response.Status == http.StatusUnauthorized {
		return c.roundTripWithToken(ctx, r)
	}
	return response, err
}

// get returns errNotFound for a 404.
func (c *client) get[T any](ctx context.Context, path string) (T, error) {
	var none T
	response, err := c.repeatableRoundTrip(ctx, request{method: http.MethodGet, path: path})
	if rejectedWith(err, http.StatusNotFound) {
		return none, errNotFound
	}
	if err != nil {
		return none, err
	}
	value, err := wire.Decode[T](response.Body)
	if err != nil {
		return none, response.Unreadable()
	}
	return value, nil
}

func (c *client) fetch(ctx context.Context, collection, id string) (object, error) {
	if !wire.Text(id).IsID() {
		return object{}, errNotFound
	}
	o, err := c.get[object](ctx, collection+"/"+id)
	if err == nil && string(o.ID) != id {
		return object{}, errOtherID
	}
	return o, err
}

func decodeObject(response gateway.Response) (object, error) {
	o, err := wire.Decode[object](response.Body)
	if err != nil || !o.ID.IsID() {
		return object{}, response.Unreadable()
	}
	return o, nil
}

// roundTrip returns an error for any reply except a 2xx.
func (c *client) roundTrip(ctx context.Context, r gateway.Request, secrets ...string) (gateway.Response, error) {
	response, err := gateway.RoundTrip(ctx, r)
	if err != nil || response.Status/100 == http.StatusOK/100 {
		return response, err
	}
	return response, readError(response, append(secrets, c.basicAuth, c.secret))
}

package paypal

import (
	"context"
	"errors"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

const (
	ordersPath         = "/v2/checkout/orders"
	authorizationsPath = "/v2/payments/authorizations"
	capturesPath       = "/v2/payments/captures"
	refundsPath        = "/v2/payments/refunds"
)

var (
	errNotFound = errors.New("not found at PayPal")
	errOtherID  = errors.New("reply is about something else")
	errUnusable = errors.New("reply has no usable ID, status and amount")
)

// request lacks only the access token.
type request struct {
	method, path, key string
	body              []byte
	// vaultID is hidden wherever PayPal quotes it.
	vaultID string
}

// do makes one request, after fetching a token if need be.
func (c *client) do(ctx context.Context, r request) (gateway.Response, error) {
	grant, fresh, err := c.grant(ctx)
	if err != nil {
		return gateway.Response{}, err
	}
	header := http.Header{
		"Authorization": {"Bearer " + grant.bearer}, "Content-Type": {"application/json"}, "Prefer": {"return=representation"},
	}
	if r.key != "" {
		header.Set("Paypal-Request-Id", r.key)
	}
	response, err := c.exchange(ctx, gateway.Request{Method: r.method, URL: c.baseURL + r.path, Header: header, Body: r.body}, grant.bearer, r.vaultID)
	if response.Status == http.StatusUnauthorized {
		c.session.grant.CompareAndSwap(grant, nil)
	}
	switch refused, ok := errors.AsType[*refusal](err); {
	case ok && refused.Status == http.StatusUnauthorized && !fresh:
		// An old access token may have ended early. Only the refusal of a new one is about the account.
		refused.Meaning = gateway.TryLater
	case ok && refused.Status == http.StatusForbidden && r.vaultID != "" && refused.Name == "PERMISSION_DENIED":
		// The resource that is denied may be the card, so one payer's token must not mark the account as refused.
		refused.Meaning = gateway.Unlisted
	}
	return response, err
}

// inquire is for a request that changes nothing, and so can be repeated with a new token.
func (c *client) inquire(ctx context.Context, r request) (gateway.Response, error) {
	response, err := c.do(ctx, r)
	if response.Status == http.StatusUnauthorized {
		return c.do(ctx, r)
	}
	return response, err
}

func (c *client) fetch(ctx context.Context, collection, id string) (object, error) {
	if !wire.Text(id).IsID() {
		return object{}, errNotFound
	}
	response, err := c.inquire(ctx, request{method: http.MethodGet, path: collection + "/" + id})
	if refusedWith(err, http.StatusNotFound) {
		return object{}, errNotFound
	}
	if err != nil {
		return object{}, err
	}
	o, err := decodeObject(response)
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

// exchange fails for any reply but a 2xx.
func (c *client) exchange(ctx context.Context, r gateway.Request, secrets ...string) (gateway.Response, error) {
	response, err := gateway.RoundTrip(ctx, r)
	if err != nil || response.Status/100 == http.StatusOK/100 {
		return response, err
	}
	return response, readError(response, append(secrets, c.basicAuth, c.secret))
}

package paypal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/wire"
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

// refusal is an error that PayPal itself wrote.
type refusal struct {
	status int
	issue  wire.Text
	field  wire.Text
	links  links
	words  string
}

func (r *refusal) Error() string { return r.words }

func refusedWith(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == status
}

// do makes one request, after fetching a token if need be.
func (c *client) do(ctx context.Context, r request) (gateway.Response, error) {
	grant, err := c.grant(ctx)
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
		c.token.current.CompareAndSwap(grant, nil)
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

// exchange fails for any reply but a 2xx. An error page from a proxy on the way
// is not a refusal, whatever its status.
func (c *client) exchange(ctx context.Context, r gateway.Request, secrets ...string) (gateway.Response, error) {
	response, err := gateway.Exchange(ctx, r)
	if err != nil || response.Status/100 == http.StatusOK/100 {
		return response, err
	}
	type detail struct {
		Issue       wire.Text `json:"issue"`
		Field       wire.Text `json:"field"`
		Description wire.Text `json:"description"`
	}
	failure, err := wire.Decode[struct {
		Name    wire.Text         `json:"name"`
		Message wire.Text         `json:"message"`
		Details wire.List[detail] `json:"details"`
		Links   links             `json:"links"`
		// OAuth has a form of its own.
		OAuthName    wire.Text `json:"error"`
		OAuthMessage wire.Text `json:"error_description"`
	}](response.Body)
	first := append(failure.Details, detail{})[0]
	issue := cmp.Or(first.Issue, failure.Name, failure.OAuthName)
	if err != nil || issue == "" {
		return response, response.Unreadable()
	}
	words := fmt.Sprintf("PayPal %d %s: %s", response.Status, issue, cmp.Or(first.Description, failure.Message, failure.OAuthMessage))
	return response, &refusal{
		status: response.Status, issue: issue, field: first.Field, links: failure.Links,
		words: gateway.Clean(words, append(secrets, c.basicAuth, c.secret)...),
	}
}

package xendit

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

// unreadable is a reply that is not in Xendit's format.
type unreadable struct{ response gateway.Response }

func (u unreadable) Error() string { return u.response.Unreadable().Error() }

// exchange makes every request, and returns a 2xx reply or else an error.
func (c *client) exchange(ctx context.Context, request gateway.Request, token string) (gateway.Response, error) {
	quota := c.quotas.of(c.account, strings.TrimPrefix(request.URL, c.baseURL))
	number, allowed := quota.begin(c.usesReserve)
	if !allowed {
		return gateway.Response{}, errHeldBack
	}
	response, err := gateway.RoundTrip(ctx, request)
	if err != nil {
		return response, err
	}
	quota.learn(number, request.Method, response)
	if response.Status/100 == http.StatusOK/100 {
		return response, nil
	}
	return response, c.rejection(request, response, token)
}

// ask makes a request whose answer is one object.
func (c *client) ask(ctx context.Context, request gateway.Request, token string) (object, error) {
	response, err := c.exchange(ctx, request, token)
	if err != nil {
		return object{}, err
	}
	o, err := wire.Decode[object](response.Body)
	if err != nil || o.Status == "" {
		return object{}, unreadable{response}
	}
	return o, nil
}

// rejected reports whether the error is Xendit's own, with this status and code.
func rejected(err error, status int, code string) bool {
	rejection, ok := errors.AsType[*gateway.Rejection](err)
	return ok && rejection.Status == status && rejection.Name == code
}

// barred reports whether Xendit itself refuses a look-up, and will go on refusing it.
func barred(err error) bool {
	rejection, ok := errors.AsType[*gateway.Rejection](err)
	return ok && gateway.Refuses(rejection.Status)
}

// transient reports whether a look-up failed in a way that waiting is likely to cure.
func transient(err error) bool {
	if reply, ok := errors.AsType[unreadable](err); ok {
		return reply.response.Status/100 != http.StatusOK/100 && !gateway.Refuses(reply.response.Status)
	}
	return err != nil && !barred(err) && !errors.Is(err, errIncomplete)
}

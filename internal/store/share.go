package store

import (
	"context"
	"errors"
	"time"
)

// Share is half of the pool. The pool serves callers in order of arrival, so
// without shares a flood from one would stand before everyone else's work,
// even before the record of a charge that has been made.
type Share chan struct{}

type shareKey struct{}

var errShareBusy = errors.New("the caller's share of the connections is in use")

// NewShare returns a share for one caller.
func (s *Store) NewShare() Share { return make(Share, s.shareSize) }

// Bind makes the share limit every call with the returned context.
func (s Share) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, shareKey{}, s)
}

// call runs one use of the pool. Its time starts once its share has room,
// because a statement that is cut short costs a connection.
func call(ctx context.Context, use func(context.Context) error) error {
	if share, ok := ctx.Value(shareKey{}).(Share); ok {
		select {
		case share <- struct{}{}:
			defer func() { <-share }()
		case <-time.After(callTimeout):
			return classify(errShareBusy)
		case <-ctx.Done():
			return classify(ctx.Err())
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return classify(use(ctx))
}

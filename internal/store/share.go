package store

import "context"

// Share is half of the pool. The pool serves callers in order of arrival, so
// without shares a flood from one would stand before everyone else's work,
// even before the record of a charge that has been made.
type Share chan struct{}

type shareKey struct{}

// NewShare returns a share for one caller.
func (s *Store) NewShare() Share { return make(Share, s.shareSize) }

// Bind makes the share limit every call with the returned context.
func (s Share) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, shareKey{}, s)
}

// enterShare waits for room in the context's share, if it has one.
func enterShare(ctx context.Context) (leave func(), err error) {
	share, bound := ctx.Value(shareKey{}).(Share)
	if !bound {
		return func() {}, nil
	}
	select {
	case share <- struct{}{}:
		return func() { <-share }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

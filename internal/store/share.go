package store

import "context"

// ConnectionShare is half of the pool. The pool serves callers in order of arrival, so
// without shares a flood from one would stand before everyone else's work,
// even before the record of a charge that has been made.
type ConnectionShare chan struct{}

type shareKey struct{}

// NewConnectionShare returns a share for one caller.
func (s *Store) NewConnectionShare() ConnectionShare { return make(ConnectionShare, s.shareSize) }

// Bind makes the share limit every call with the returned context.
func (s ConnectionShare) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, shareKey{}, s)
}

// enterShare waits for room in the context's share, if it has one.
func enterShare(ctx context.Context) (leave func(), err error) {
	share, bound := ctx.Value(shareKey{}).(ConnectionShare)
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

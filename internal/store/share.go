package store

import "context"

// ConnectionShare limits one caller to half of the pool. The pool serves callers in order of arrival. Without shares, a flood of
// requests from one caller would delay all other work, even the commit of a charge that has been made.
type ConnectionShare chan struct{}

type shareKey struct{}

// NewConnectionShare returns a share for one caller.
func (s *Store) NewConnectionShare() ConnectionShare { return make(ConnectionShare, s.shareSize) }

// Bind returns a context whose database calls all count against the share.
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

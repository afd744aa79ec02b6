package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// callTimeout bounds one use of a connection. It also bounds the wait for a connection while the database is silent.
	callTimeout = 5 * time.Second
	// queueTimeout bounds the wait for a connection while the database replies to other callers. It is below the default gateway
	// timeout, because a permit's deadline already runs while its commit waits.
	queueTimeout = 20 * time.Second
)

// pool is a set of connections, with the time of the database's last reply on any of them.
type pool struct {
	*pgxpool.Pool
	lastReplyAt atomic.Pointer[time.Time]
}

// silent reports whether the database has replied to no call for at least callTimeout.
func (p *pool) silent() bool {
	at := p.lastReplyAt.Load()
	return at == nil || time.Since(*at) >= callTimeout
}

// waitContext returns the context in which a caller waits for a connection. The caller waits longer while the database replies to
// others, because a caller that gives up only repeats its earlier calls and then waits again.
func (p *pool) waitContext(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	timer := time.AfterFunc(callTimeout, func() {
		for ctx.Err() == nil && !p.silent() {
			time.Sleep(callTimeout / 20)
		}
		cancel()
	})
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}

// withConnection waits for a connection and calls use. Interrupting a statement closes its connection. So the timeout starts only
// after the wait, and the caller's context cannot cancel the statement.
func (s *Store) withConnection(ctx context.Context, p *pool, use func(context.Context, *pgx.Conn) error) error {
	waiting, stopWaiting := p.waitContext(ctx)
	defer stopWaiting()
	leave, err := enterShare(waiting)
	if err != nil {
		return fmt.Errorf("database %w: wait for the caller's share of the connections: %w", ErrUnavailable, err)
	}
	defer leave()
	conn, err := p.Acquire(waiting)
	if err != nil {
		if ctx.Err() == nil && p.silent() {
			s.reconnectLimit.Do(s.reconnect)
		}
		return fmt.Errorf("database %w: wait for a connection: %w", ErrUnavailable, err)
	}
	defer conn.Release()
	stopWaiting()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	err = use(ctx, conn.Conn())
	switch {
	case refusedAsReadOnly(err):
		s.endPooledSession(ctx, conn.Conn())
		s.reconnectLimit.Do(s.reconnect)
	case !conn.Conn().IsClosed():
		p.lastReplyAt.Store(new(time.Now()))
	case p.silent():
		s.reconnectLimit.Do(s.reconnect)
	}
	return classify(err)
}

// reconnect replaces every connection. Connections in use finish their calls first. When one connection leads to a dead server or a
// former primary, the others probably do too.
func (s *Store) reconnect() {
	s.pool.Reset()
	s.sidePool.Reset()
}

func refusedAsReadOnly(err error) bool {
	const readOnlyTransaction = "25006"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == readOnlyTransaction
}

// endPooledSession makes a pooler drop a read-only session, which the pooler would keep however often Sekali reconnects. The
// statement reaches the right session because a pooler hands out the session that was used last.
func (s *Store) endPooledSession(ctx context.Context, conn *pgx.Conn) {
	if s.behindPooler.Load() {
		// The error is ignored: when the statement succeeds, it ends its own session and so returns an error.
		_, _ = conn.Exec(ctx, "SELECT pg_terminate_backend(pg_backend_pid()) WHERE current_setting('transaction_read_only') = 'on'")
	}
}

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

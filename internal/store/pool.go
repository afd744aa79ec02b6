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
	// callTimeout bounds one use of a connection, and the wait for one while the database answers nobody.
	callTimeout = 5 * time.Second
	// queueTimeout bounds the wait for a connection while the database answers others.
	// It is below the default gateway timeout, which a send permit spends while it waits.
	queueTimeout = 20 * time.Second
)

// pool is a set of connections that knows when one of them last got an answer.
type pool struct {
	*pgxpool.Pool
	answeredAt atomic.Pointer[time.Time]
}

// silent reports whether no call has been answered for as long as one may take.
func (p *pool) silent() bool {
	at := p.answeredAt.Load()
	return at == nil || time.Since(*at) >= callTimeout
}

// patience returns the context for a wait in line. A line that moves is worth
// the wait: a caller who gives up only joins it again, and repeats its earlier calls.
func (p *pool) patience(ctx context.Context) (context.Context, func()) {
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

// call runs one use of a connection. A statement that is cut short costs its
// connection, so its time starts once it has one, and its caller cannot cancel it.
func (s *Store) call(ctx context.Context, p *pool, use func(context.Context, *pgx.Conn) error) error {
	waiting, stopWaiting := p.patience(ctx)
	defer stopWaiting()
	leave, err := enterShare(waiting)
	if err != nil {
		return fmt.Errorf("database %w: wait for the caller's share of the connections: %w", ErrUnavailable, err)
	}
	defer leave()
	conn, err := p.Acquire(waiting)
	if err != nil {
		if ctx.Err() == nil && p.silent() {
			s.renewals.Do(s.renew)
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
		s.renewals.Do(s.renew)
	case !conn.Conn().IsClosed():
		p.answeredAt.Store(new(time.Now()))
	case p.silent():
		s.renewals.Do(s.renew)
	}
	return classify(err)
}

// renew replaces every connection; those in use finish their calls first. When
// one leads to a dead server or a former primary, the others probably do too.
func (s *Store) renew() {
	s.pool.Reset()
	s.side.Reset()
}

func refusedAsReadOnly(err error) bool {
	const readOnlyTransaction = "25006"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == readOnlyTransaction
}

// endPooledSession makes a pooler drop a read-only session, which it would keep
// however often we reconnect. A pooler hands out the session that was used last.
func (s *Store) endPooledSession(ctx context.Context, conn *pgx.Conn) {
	if s.pooled.Load() {
		// The statement fails when it works, since it ends its own session.
		_, _ = conn.Exec(ctx, "SELECT pg_terminate_backend(pg_backend_pid()) WHERE current_setting('transaction_read_only') = 'on'")
	}
}

// Package store is the only code that runs SQL.
//
// Every write is one pipelined batch, which PostgreSQL runs as one transaction
// without waiting for this process. So a paused or dead process holds no lock,
// unless only a part of its batch arrives. [Store.Watch] ends such a session.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"golang.org/x/time/rate"
)

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	// ErrStale means that nothing was written, because what it was based on has changed.
	ErrStale = errors.New("stale write")
	// ErrBroken means that an operation's row cannot be decoded, or that
	// PostgreSQL refuses its change of status. Trying again would not help.
	ErrBroken = errors.New("broken operation")
	// ErrUnavailable wraps every other failure. A write may or may not have committed.
	ErrUnavailable = errors.New("unavailable")
)

// Store is the connections to Sekali's database.
type Store struct {
	pool      pool
	shareSize int32
	// side serves the lookups below and Watch. So requests without a credential
	// take nothing from pool, and a full pool holds up neither.
	side       pool
	grants     lookup[KeyHash, Grant]
	accountIDs lookup[string, bool]
	writable   lookup[struct{}, bool]

	// pooled says whether a pooler stands before PostgreSQL. It is known once probed is set.
	pooled, probed atomic.Bool
	renewals       rate.Sometimes
}

// Close releases the connections.
func (s *Store) Close() {
	s.pool.Close()
	s.side.Close()
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.exec(ctx, "SELECT 1")
	return err
}

func (s *Store) commit(ctx context.Context, batch *pgx.Batch) error {
	return s.call(ctx, &s.pool, func(ctx context.Context, conn *pgx.Conn) error { return s.send(ctx, conn, batch) })
}

// send runs a batch in one round trip, which behind a pooler also carries the settings.
func (s *Store) send(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	if s.pooled.Load() {
		statements := batch.QueuedQueries
		batch = &pgx.Batch{}
		queueSettings(batch)
		batch.QueuedQueries = append(batch.QueuedQueries, statements...)
	}
	return conn.SendBatch(ctx, batch).Close()
}

// query runs one statement. Its first argument may be replan.
func (s *Store) query(ctx context.Context, p *pool, read func(pgx.Rows) error, sql string, args ...any) error {
	return s.call(ctx, p, func(ctx context.Context, conn *pgx.Conn) error {
		if !s.pooled.Load() {
			rows, _ := conn.Query(ctx, sql, args...) // read reports the error
			return read(rows)
		}
		if len(args) > 0 && args[0] == replan {
			args = args[1:] // A batch takes no mode, and behind a pooler it has this one already.
		}
		batch := &pgx.Batch{}
		batch.Queue(sql, args...).Query(read)
		return s.send(ctx, conn, batch)
	})
}

// exec returns how many rows the statement changed.
func (s *Store) exec(ctx context.Context, sql string, args ...any) (changed int64, err error) {
	err = s.query(ctx, &s.pool, func(rows pgx.Rows) error {
		rows.Close()
		changed = rows.CommandTag().RowsAffected()
		return rows.Err()
	}, sql, args...)
	return changed, err
}

func (s *Store) collect[T any](ctx context.Context, p *pool, scan pgx.RowToFunc[T], sql string, args ...any) (all []T, err error) {
	err = s.query(ctx, p, func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, scan)
		return err
	}, sql, args...)
	return all, err
}

func (s *Store) queryAll[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	return s.collect(ctx, &s.pool, scan, sql, args...)
}

func (s *Store) queryOne[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	all, err := s.queryAll(ctx, scan, sql, args...)
	if err != nil || len(all) == 0 {
		var zero T
		return zero, cmp.Or(err, ErrNotFound)
	}
	return all[0], nil
}

// replan makes PostgreSQL plan a query for its actual arguments, which lists
// with optional filters need in order to pick an index.
const replan = pgx.QueryExecModeCacheDescribe

func classify(err error) error {
	if err == nil {
		return nil
	}
	const serializationFailure, deadlock, refusedTransition = "40001", "40P01", "SK001"
	pgErr, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case fromServer && (pgErr.Code == serializationFailure || pgErr.Code == deadlock):
		return ErrStale
	case errors.Is(err, ErrBroken):
		return err
	case fromServer && pgErr.Code == refusedTransition:
		return fmt.Errorf("%w: %s", ErrBroken, pgErr.Message)
	default:
		return fmt.Errorf("database %w: %w", ErrUnavailable, err)
	}
}

// nullable stores the zero time as NULL.
func nullable(t time.Time) zeronull.Timestamptz { return zeronull.Timestamptz(t) }

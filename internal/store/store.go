// Package store is the only code that runs SQL.
//
// Every write is one pipelined batch, which PostgreSQL runs as one transaction without waiting for this process. So a paused or
// dead process holds no lock, unless only a part of its batch arrives. [Store.Watch] ends such a session.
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

var (
	ErrNotFound = errors.New("not found")
	// ErrStale means that nothing was written, because a row changed after the caller had read it.
	ErrStale = errors.New("stale write")
	// ErrBroken means that an operation's row cannot be decoded, or that
	// PostgreSQL refuses its change of status. Trying again would not help.
	ErrBroken = errors.New("broken operation")
	// ErrUnavailable wraps every other failure. A write may or may not have committed.
	ErrUnavailable = errors.New("unavailable")
)

// Store holds the connections to Sekali's database.
type Store struct {
	pool      pool
	shareSize int32
	// sidePool serves Watch and the three lookups below. So requests without a credential take no connection from the main pool,
	// and a full main pool delays neither Watch nor the lookups.
	sidePool   pool
	grants     sharedLookup[KeyHash, Grant]
	accountIDs sharedLookup[string, bool]
	writable   sharedLookup[struct{}, bool]

	// behindPooler is true if connections go through a pooler such as PgBouncer. It is valid once poolerChecked is set.
	behindPooler, poolerChecked atomic.Bool
	reconnectLimit              rate.Sometimes
}

// Close releases the connections.
func (s *Store) Close() {
	s.pool.Close()
	s.sidePool.Close()
}

// Ping checks that the database replies.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.exec(ctx, "SELECT 1")
	return err
}

func (s *Store) commit(ctx context.Context, batch *pgx.Batch) error {
	return s.withConnection(ctx, &s.pool, func(ctx context.Context, conn *pgx.Conn) error { return s.sendBatch(ctx, conn, batch) })
}

// sendBatch runs a batch in one round trip. Behind a pooler, it puts the settings at the start of the batch.
func (s *Store) sendBatch(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	if s.behindPooler.Load() {
		statements := batch.QueuedQueries
		batch = &pgx.Batch{}
		queueSettings(batch)
		batch.QueuedQueries = append(batch.QueuedQueries, statements...)
	}
	return conn.SendBatch(ctx, batch).Close()
}

// query runs one statement. The first of args may be replan.
func (s *Store) query(ctx context.Context, p *pool, read func(pgx.Rows) error, sql string, args ...any) error {
	return s.withConnection(ctx, p, func(ctx context.Context, conn *pgx.Conn) error {
		if !s.behindPooler.Load() {
			rows, _ := conn.Query(ctx, sql, args...) // read reports the error
			return read(rows)
		}
		if len(args) > 0 && args[0] == replan {
			args = args[1:] // A batch takes no query mode, and behind a pooler replan is already the default.
		}
		batch := &pgx.Batch{}
		batch.Queue(sql, args...).Query(read)
		return s.sendBatch(ctx, conn, batch)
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

func (s *Store) queryAllOn[T any](ctx context.Context, p *pool, scan pgx.RowToFunc[T], sql string, args ...any) (all []T, err error) {
	err = s.query(ctx, p, func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, scan)
		return err
	}, sql, args...)
	return all, err
}

func (s *Store) queryAll[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	return s.queryAllOn(ctx, &s.pool, scan, sql, args...)
}

func (s *Store) queryOne[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	all, err := s.queryAll(ctx, scan, sql, args...)
	if err != nil || len(all) == 0 {
		var zero T
		return zero, cmp.Or(err, ErrNotFound)
	}
	return all[0], nil
}

// replan makes PostgreSQL plan a query for its actual arguments. A list with optional filters needs this to pick an index.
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

// nullIfZero stores the zero time as NULL.
func nullIfZero(t time.Time) zeronull.Timestamptz { return zeronull.Timestamptz(t) }

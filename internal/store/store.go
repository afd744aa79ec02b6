// Package store is the only code that runs SQL.
//
// Every write is one pipelined batch, which PostgreSQL runs as one transaction
// without waiting for this process. So a paused or dead process holds no lock.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	callTimeout    = 5 * time.Second
	defaultMaxConn = 16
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
	ErrUnavailable = errors.New("database unavailable")
)

// Store is a pool of connections to Sekali's database.
type Store struct {
	pool      *pgxpool.Pool
	shareSize int32
}

// Open prepares the pool. It connects on first use, and again after an outage.
func Open(url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message can quote the password.
		return nil, errors.New("not a PostgreSQL connection string")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultMaxConn
	}
	// The order guard reads after it locks, so it needs a new snapshot for each
	// statement, whatever the server's default is.
	config.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"
	// Plans are cached, and one made while a table was small would go on scanning
	// all of it as it grows. Every frequent query here has an index.
	config.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
	config.ConnConfig.RuntimeParams["jit"] = "off"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = callTimeout
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return &Store{pool: pool, shareSize: max(config.MaxConns/2, 1)}, nil
}

// Close releases the connections.
func (s *Store) Close() { s.pool.Close() }

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.exec(ctx, "SELECT 1")
	return err
}

func (s *Store) commit(ctx context.Context, batch *pgx.Batch) error {
	return call(ctx, func(ctx context.Context) error { return s.pool.SendBatch(ctx, batch).Close() })
}

func (s *Store) exec(ctx context.Context, sql string, args ...any) (int64, error) {
	var tag pgconn.CommandTag
	err := call(ctx, func(ctx context.Context) (err error) {
		tag, err = s.pool.Exec(ctx, sql, args...)
		return err
	})
	return tag.RowsAffected(), err
}

func (s *Store) queryAll[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var all []T
	err := call(ctx, func(ctx context.Context) (err error) {
		rows, _ := s.pool.Query(ctx, sql, args...) // CollectRows reports the error
		all, err = pgx.CollectRows(rows, scan)
		return err
	})
	return all, err
}

func (s *Store) queryOne[T any](ctx context.Context, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	all, err := s.queryAll(ctx, scan, sql, args...)
	if err == nil && len(all) > 0 {
		return all[0], nil
	}
	if err == nil {
		err = ErrNotFound
	}
	var zero T
	return zero, err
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
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// nullable stores the zero time as NULL.
func nullable(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

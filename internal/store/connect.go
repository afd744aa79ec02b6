package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultMaxConns = 16
	sidePoolSize    = 2
	// pingTimeout bounds the check of a connection that has been idle.
	pingTimeout = 2 * time.Second
	// closeTimeout leaves time to cancel the statement of a connection that is closing.
	closeTimeout = time.Second
)

// settings apply to every statement. A direct connection gets them when it opens. Behind a pooler, each transaction gets them from
// queueSettings.
var settings = map[string]string{
	// The check for other holders of an order reads after it takes the order's lock. So each statement needs a new snapshot,
	// whatever the server's default is.
	"default_transaction_isolation": "read committed",
	// Plans are cached. A plan that was made while a table was small would still scan the whole table after it has grown. Every
	// frequent query here has an index.
	"enable_seqscan": "off",
	"jit":            "off",
}

// queueSettings must come first in its batch.
func queueSettings(batch *pgx.Batch) {
	// SET TRANSACTION would do the same, but logs a warning outside BEGIN.
	batch.Queue("SET transaction_isolation = 'read committed'")
	batch.Queue("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)")
}

// Open prepares the pools. They connect on first use, and again after an outage.
func Open(url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message can quote the password.
		return nil, errors.New("not a PostgreSQL connection string")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultMaxConns
	}
	s := &Store{shareSize: max(config.MaxConns/2, 1)}
	s.reconnectLimit.Interval = watchInterval
	s.grants.load, s.grants.pause = s.loadGrants, lookupPause
	s.accountIDs.load, s.accountIDs.pause = s.loadAccountIDs, lookupPause
	s.writable.load, s.writable.pause = s.tryWrite, writeCheckPause

	setDefaults(&config.ConnConfig.Config)
	config.BeforeConnect = s.configureForServer
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	config.BeforeClose = func(conn *pgx.Conn) {
		// pgx would wait 15 s for a silent server, and the connection would count against the pool's size all that time.
		socket := conn.PgConn().Conn()
		time.AfterFunc(closeTimeout, func() { _ = socket.Close() })
	}
	side := config.Copy()
	side.MaxConns, side.MinConns, side.MinIdleConns = sidePoolSize, 0, 0
	if s.pool.Pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	if s.sidePool.Pool, err = pgxpool.NewWithConfig(context.Background(), side); err != nil {
		s.pool.Close()
		return nil, err
	}
	return s, nil
}

// setDefaults fills in what the connection string leaves out.
func setDefaults(config *pgconn.Config) {
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "sekali")
	if config.ConnectTimeout == 0 {
		// The dialer needs the limit too, because pgx also dials to cancel a statement.
		config.ConnectTimeout, config.DialFunc = callTimeout, (&net.Dialer{Timeout: callTimeout}).DialContext
	}
	otherServer := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect == nil && slices.ContainsFunc(config.Fallbacks, otherServer) {
		// After a failover, the first of several hosts may be the standby.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
}

// configureForServer configures a new connection for PostgreSQL itself or for a pooler. A pooler such as PgBouncer refuses our
// settings at start-up. It also runs each transaction in any session, where a prepared statement may not exist.
func (s *Store) configureForServer(ctx context.Context, config *pgx.ConnConfig) error {
	if !s.poolerChecked.Load() {
		pooled, err := isPooler(ctx, config)
		if err != nil {
			return err
		}
		s.behindPooler.Store(pooled)
		s.poolerChecked.Store(true)
	}
	if !s.behindPooler.Load() {
		maps.Copy(config.RuntimeParams, settings)
	} else if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = replan
	}
	return nil
}

// isPooler compares the session's process ID with the ID that the server gave for cancelling statements. PostgreSQL gives the
// session's own ID, but a pooler invents one.
func isPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer conn.Close(ctx)
	var session uint32
	if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&session); err != nil {
		return false, fmt.Errorf("look for a pooler: %w", err)
	}
	return session != conn.PgConn().PID(), nil
}

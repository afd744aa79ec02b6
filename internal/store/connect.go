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
	// sideConns is the size of the side pool.
	sideConns = 2
	// pingTimeout bounds the check of a connection that has been idle.
	pingTimeout = 2 * time.Second
	// closeTimeout leaves time to cancel the statement of a connection that is closing.
	closeTimeout = time.Second
)

// settings are what every statement runs under. A direct connection gets them
// when it opens. Behind a pooler, each transaction gets them from queueSettings.
var settings = map[string]string{
	// The order guard reads after it locks, so it needs a new snapshot for each
	// statement, whatever the server's default is.
	"default_transaction_isolation": "read committed",
	// Plans are cached, and one made while a table was small would go on scanning
	// all of it as it grows. Every frequent query here has an index.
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
	s.renewals.Interval = watchInterval
	s.grants.load, s.grants.pause = s.loadGrants, lookupPause
	s.accountIDs.load, s.accountIDs.pause = s.loadAccountIDs, lookupPause
	s.writable.load, s.writable.pause = s.tryWrite, writeCheckPause

	setDefaults(&config.ConnConfig.Config)
	config.BeforeConnect = s.suitServer
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	config.BeforeClose = func(conn *pgx.Conn) {
		// pgx would wait 15 s for a silent server, and keep the connection's place in the pool meanwhile.
		socket := conn.PgConn().Conn()
		time.AfterFunc(closeTimeout, func() { _ = socket.Close() })
	}
	side := config.Copy()
	side.MaxConns, side.MinConns, side.MinIdleConns = sideConns, 0, 0
	if s.pool.Pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	if s.side.Pool, err = pgxpool.NewWithConfig(context.Background(), side); err != nil {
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

// suitServer fits a new connection to PostgreSQL itself or to a pooler. A pooler
// such as PgBouncer refuses our settings at start-up, and runs each transaction
// in any session, where a prepared statement may not exist.
func (s *Store) suitServer(ctx context.Context, config *pgx.ConnConfig) error {
	if !s.probed.Load() {
		pooled, err := isPooler(ctx, config)
		if err != nil {
			return err
		}
		s.pooled.Store(pooled)
		s.probed.Store(true)
	}
	if !s.pooled.Load() {
		maps.Copy(config.RuntimeParams, settings)
	} else if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = replan
	}
	return nil
}

// isPooler relies on the process ID that a server gives for cancelling
// statements. PostgreSQL gives that of the session, and a pooler makes one up.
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

package test

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// eventLog is a database of its own with one tenant, whose events a test writes.
type eventLog struct {
	t     *testing.T
	name  string
	store *store.Store
}

const logTenant = "ten_log"

// newEventLog copies a database, as a restore does. Its connections must be closed.
func newEventLog(t *testing.T, template string) *eventLog {
	l := &eventLog{t: t, name: "log_" + strings.ToLower(rand.Text())}
	_, err := database.Exec(t.Context(), "CREATE DATABASE "+l.name+" TEMPLATE "+template)
	require.NoError(t, err)
	l.open()
	return l
}

func migratedEventLog(t *testing.T) *eventLog {
	t.Parallel()
	l := newEventLog(t, "template0")
	require.NoError(t, l.store.Migrate(t.Context()))
	l.exec("INSERT INTO tenants (id, name, live) VALUES ($1, '', false)", logTenant)
	return l
}

func (l *eventLog) open() {
	var err error
	l.store, err = store.Open(databaseURL(l.t, stack, l.name))
	require.NoError(l.t, err)
	l.t.Cleanup(l.store.Close)
}

func (l *eventLog) backUp() *eventLog {
	l.store.Close()
	defer l.open()
	return newEventLog(l.t, l.name)
}

func (l *eventLog) connect() *pgx.Conn {
	conn, err := pgx.Connect(l.t.Context(), databaseURL(l.t, stack, l.name))
	require.NoError(l.t, err)
	return conn
}

func (l *eventLog) exec(sql string, args ...any) {
	conn := l.connect()
	defer conn.Close(context.Background())
	_, err := conn.Exec(l.t.Context(), sql, args...)
	require.NoError(l.t, err)
}

// insertEvent is the statement of every version so far.
const insertEvent = `INSERT INTO events (tenant_id, operation_id, sequence, type, created_at, data)
	SELECT $1, $2, $3, 'payment.pending', now(), '{}' FROM pg_advisory_xact_lock_shared(2, hashtext($1))`

func paymentNamed(letter string) string { return "pay_" + strings.Repeat(letter, 26) }

// write returns the ID of the new event.
func (l *eventLog) write(payment string, sequence int) string {
	l.exec(insertEvent, logTenant, paymentNamed(payment), sequence)
	ids := l.after("")
	last := ids[len(ids)-1]
	require.Contains(l.t, last, paymentNamed(payment)+"_"+strconv.Itoa(sequence), "the newest event comes last")
	return last
}

func (l *eventLog) list(cursor string) (ids []string, err error) {
	key, _ := resource.ParseEventID(cursor)
	events, err := l.store.Events(l.t.Context(), logTenant, store.EventFilter{}, key, 10_000)
	for _, event := range events {
		ids = append(ids, resource.EventID(event.EventKey))
	}
	return ids, err
}

func (l *eventLog) after(cursor string) []string {
	ids, err := l.list(cursor)
	require.NoError(l.t, err, cursor)
	return ids
}

func TestCursorMissesNothingWhenTheSequenceIsBehindTheTable(t *testing.T) {
	l := migratedEventLog(t)
	cursor := l.write("a", 1)
	for i, behind := range []string{"1", "max(position) - 2"} {
		l.exec("SELECT setval('events_position_seq', " + behind + ") FROM events")
		next := l.write("b", i+1)
		assert.Equal(t, []string{next}, l.after(cursor), behind)
		cursor = next
	}

	// This event was copied from a host whose clock was an hour ahead.
	l.exec(`SET session_replication_role = replica;
		INSERT INTO events OVERRIDING SYSTEM VALUE
		SELECT 'pay_z', 1, tenant_id, position + 3600e6, type, created_at, data FROM events LIMIT 1`)
	next := l.write("b", 3)
	assert.Equal(t, []string{"evt_pay_z_1", next}, l.after(cursor))

	_, err := l.list("evt_" + paymentNamed("c") + "_1_9000000000000000")
	assert.ErrorIs(t, err, store.ErrNotFound, "a cursor from the future")
}

func TestWritersThatAllFindTheSequenceBehindKeepTheOrder(t *testing.T) {
	l := migratedEventLog(t)
	const writers, rounds = 6, 5
	cursor := l.write("a", 1)
	var conns []*pgx.Conn
	for range writers {
		conns = append(conns, l.connect())
		defer conns[len(conns)-1].Close(context.Background())
	}
	for round := range rounds {
		l.exec("SELECT setval('events_position_seq', 1)")
		var all sync.WaitGroup
		for i, conn := range conns {
			all.Go(func() {
				_, err := conn.Exec(t.Context(), insertEvent, logTenant, paymentNamed("b"), 1+round*writers+i)
				assert.NoError(t, err)
			})
		}
		var followed []string
		for deadline := time.Now().Add(patience); len(followed) < writers && time.Now().Before(deadline); {
			for _, id := range l.after(cursor) {
				followed, cursor = append(followed, id), id
			}
		}
		all.Wait()
		require.Len(t, followed, writers)
	}
}

func TestEventIDsStayShortBesideAnOlderProcessAndStillSurviveARestore(t *testing.T) {
	l := migratedEventLog(t)
	require.NoError(t, l.store.MigrateDown(t.Context(), 4))
	l.exec(insertEvent, logTenant, paymentNamed("a"), 1)
	l.store.Close()
	older := l.connect()
	l.open()
	require.NoError(t, l.store.Migrate(t.Context()))
	require.NoError(t, older.Close(t.Context()))

	short := func(payment, sequence string) string { return "evt_" + paymentNamed(payment) + "_" + sequence }
	l.write("a", 2)
	require.Equal(t, []string{short("a", "1"), short("a", "2")}, l.after(""))
	_, err := l.list(short("c", "1"))
	require.ErrorIs(t, err, store.ErrNotFound, "nothing can have been lost yet")
	restored := l.backUp()
	lost := []string{l.write("a", 3), l.write("b", 1)}

	made := []string{restored.write("c", 1), restored.write("a", 3)}
	assert.Equal(t, append([]string{short("a", "1"), short("a", "2")}, made...), restored.after(""))
	for _, cursor := range lost {
		assert.NotContains(t, made, cursor)
		assert.Equal(t, made, restored.after(cursor), cursor)
	}
}

func TestEventIDsAreLongAtOnceAfterAnUpgradeWithNoOlderProcess(t *testing.T) {
	l := migratedEventLog(t)
	require.NoError(t, l.store.MigrateDown(t.Context(), 4))
	l.exec(insertEvent, logTenant, paymentNamed("a"), 1)
	restored := l.backUp()
	require.NoError(t, restored.store.Migrate(t.Context()))

	lost := "evt_" + paymentNamed("a") + "_2"
	made := []string{restored.write("b", 1), restored.write("a", 2)}
	assert.NotContains(t, made, lost)
	assert.Equal(t, made, restored.after(lost))
}

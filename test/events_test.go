package test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// stallLock is a class of advisory locks that Sekali does not use.
const stallLock = 1000

// stallCommit makes the commit of one order's event wait, after the event has
// taken its position, until release is called.
func (s *shop) stallCommit(order string) (release func()) {
	holder, err := database.Begin(s.t.Context())
	require.NoError(s.t, err)
	release = func() { _ = holder.Rollback(context.Background()) }
	_, err = holder.Exec(s.t.Context(), "SELECT pg_advisory_xact_lock($1, hashtext($2))", stallLock, s.ID)
	require.NoError(s.t, err)
	s.sql(fmt.Sprintf(`
		CREATE FUNCTION stall_%[1]s() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN PERFORM pg_advisory_xact_lock_shared(%[3]d, hashtext(NEW.tenant_id)); RETURN NULL; END $$;
		CREATE TRIGGER stall_%[1]s AFTER INSERT ON events FOR EACH ROW
			WHEN (NEW.tenant_id = '%[1]s' AND NEW.data->>'order_id' = '%[2]s') EXECUTE FUNCTION stall_%[1]s()`, s.ID, order, stallLock))
	s.t.Cleanup(func() {
		release()
		_, err := database.Exec(context.Background(), "DROP FUNCTION stall_"+s.ID+" CASCADE")
		assert.NoError(s.t, err)
	})
	return release
}

// lockWaiters counts the sessions that wait for an advisory lock named after the tenant.
func (s *shop) lockWaiters() (n int) {
	require.NoError(s.t, database.QueryRow(s.t.Context(),
		"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND objid = hashtext($1)::oid", s.ID).Scan(&n))
	return n
}

// It is not parallel, since a commit can be held only until Sekali's own timeout.
func TestFollowingEventsMissesNoneThatCommitsLate(t *testing.T) {
	s := newShop(t)
	s.mute()
	release := s.stallCommit("late")
	late := s.submit(merchant.NewOrder("late", merchant.Card("late")))
	s.eventually("the first commit is held open", func() bool { return s.lockWaiters() > 0 })
	s.send(cardPayment("overtaker"), http.StatusCreated)

	firstPage := make(chan []merchant.Event, 1)
	go func() {
		// A list that times out gives the follower nothing, which is no miss.
		events, _ := s.api.List[merchant.Event](t.Context(), "/v1/events")
		firstPage <- events
	}()
	s.eventually("the list answers or waits", func() bool { return len(firstPage) > 0 || s.lockWaiters() > 1 })
	release()
	s.await(late, "succeeded")

	followed, cursor := <-firstPage, ""
	if len(followed) > 0 {
		cursor = followed[len(followed)-1].ID
	}
	followed = append(followed, s.list[merchant.Event]("/v1/events?cursor="+cursor)...)
	assert.Equal(t, s.list[merchant.Event]("/v1/events"), followed)
	assert.GreaterOrEqual(t, len(followed), 2)
}

package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Poll is the next poll of an operation.
type Poll struct {
	At     time.Time
	ID     operation.ID
	Tenant string
}

// queuePoll stores an operation's next poll. If anyone but the workflow ends a wait, the last poll stays. It makes up for a lost signal.
func queuePoll(batch *pgx.Batch, write Write) {
	switch op := write.Op; {
	case !write.PollAt.IsZero():
		batch.Queue(`
			INSERT INTO polls AS p (operation_id, tenant_id, account_id, due_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (operation_id) DO UPDATE SET account_id = $3, due_at = $4, only_wakes = false
			WHERE (p.account_id, p.due_at, p.only_wakes) <> ($3, $4, false)`,
			op.ID, op.Tenant, op.MainRoute().Account, write.PollAt)
	case op.AnsweredAt.IsZero() || op.Journal.StoreAnswer: // An operation has no poll before its answer.
	case write.ByWorkflow:
		batch.Queue("DELETE FROM polls WHERE operation_id = $1", op.ID)
	default:
		batch.Queue("UPDATE polls SET only_wakes = true WHERE operation_id = $1", op.ID)
	}
}

// DropPoll removes a poll, unless a commit has given it another time.
func (s *Store) DropPoll(ctx context.Context, poll Poll) error {
	_, err := s.exec(ctx, "DELETE FROM polls WHERE operation_id = $1 AND due_at = $2", poll.ID, poll.At)
	return err
}

// TakePollerLease takes or renews the lease for a length of time. It returns false while another holder's lease lasts,
// unless that holder has had it for longer than a turn.
func (s *Store) TakePollerLease(ctx context.Context, holder string, length, turn time.Duration) (bool, error) {
	taken, err := s.exec(ctx, `
		INSERT INTO poller_lease AS lease (holder, since, until) VALUES ($1, now(), now() + $2::interval)
		ON CONFLICT (only_row) DO UPDATE
		SET holder = $1, since = CASE WHEN lease.holder = $1 THEN lease.since ELSE now() END, until = excluded.until
		WHERE lease.holder = $1 OR lease.until < now() OR lease.since < now() - $3::interval`, holder, length, turn)
	return taken > 0, err
}

// pollHeads defines "heads", which has the earliest poll of each account.
var pollHeads = earliestOfEach("account_id", "polls WHERE true")

// AccountsWithDuePolls lists the gateway accounts that have a poll due at a time.
func (s *Store) AccountsWithDuePolls(ctx context.Context, now time.Time) ([]string, error) {
	return s.queryAll(ctx, pgx.RowTo[string], pollHeads+"SELECT account_id FROM heads WHERE due_at <= $1", now)
}

// DuePolls lists an account's polls that are due at a time, oldest first, starting after a cursor.
func (s *Store) DuePolls(ctx context.Context, account string, now time.Time, after Poll, limit int) ([]Poll, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Poll], `
		SELECT due_at, operation_id, tenant_id FROM polls
		WHERE account_id = $1 AND due_at <= $2 AND (due_at, operation_id) > ($3, $4) ORDER BY due_at, operation_id LIMIT $5`,
		account, now, after.At, after.ID, limit)
}

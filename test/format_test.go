package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// writeInFormat1 writes a row back as the first release does: whole, and with no format number.
const writeInFormat1 = `UPDATE operations SET version = version + 1,
	progress = regexp_replace(progress::text, '"format":\d+,', '')::json WHERE id = $1`

// rewriteProgress replaces the first match in a row's progress, as another version of Sekali might.
func (s *shop) rewriteProgress(id, pattern, with string) {
	s.t.Helper()
	s.sql("UPDATE operations SET version = version + 1, progress = regexp_replace(progress::text, $2, $3)::json WHERE id = $1", id, pattern, with)
}

func (s *shop) progress(id string) (text string) {
	s.t.Helper()
	require.NoError(s.t, database.QueryRow(s.t.Context(), "SELECT progress::text FROM operations WHERE id = $1", id).Scan(&text))
	return text
}

func TestFirstReleaseCannotWriteBackARowOfANewerFormat(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	_, err := database.Exec(t.Context(), writeInFormat1, id)
	require.ErrorContains(t, err, "this process writes the older format 1: upgrade sekali")
}

// PostgreSQL stores an escaped NUL in JSON, but fails when it is asked for any field of that JSON.
func TestRowThatHoldsAnEscapedNULCanStillBeWritten(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	id := s.paid("midtrans")
	s.rewriteProgress(id, `"provider":`, `"provider":"\\u0000 \\\\u0000","provider":`)
	require.Contains(t, s.progress(id), `"\u0000 \\u0000"`)
	s.await(s.begin(merchant.Refund{PaymentID: id}.Send("key-2")), "succeeded")
	assert.NotContains(t, s.progress(id), `\u0000`)
}

func TestRowThatAProcessDoesNotFullyUnderstandIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]struct {
		pattern, with, code string
		status, queued      int
	}{
		"a newer format waits for a newer process": {`"format":\d+`, `"format":999`, "unavailable", http.StatusServiceUnavailable, 0},
		"an unknown field halts it":                {`"provider":`, `"fee":1,"provider":`, "internal_error", http.StatusInternalServerError, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, "midtrans")
			id := s.paid("midtrans")
			s.rewriteProgress(id, change.pattern, change.with)
			stored := s.progress(id)
			for _, request := range []merchant.Request{get(merchant.Path(id)), refresh(id), merchant.Refund{PaymentID: id}.Send("key-2")} {
				s.refused(request, change.status, change.code)
			}
			assert.Len(t, s.queue().Data, change.queued)
			assert.Equal(t, stored, s.progress(id))
			assert.Len(t, stack.Simulator.Ledger(s.filter()).Movements, 1)
		})
	}
}

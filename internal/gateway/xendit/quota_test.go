package xendit

import (
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/gateway"
)

func leaving(remaining int) gateway.Response {
	return gateway.Response{Status: http.StatusOK, Header: http.Header{
		"Rate-Limit-Limit": {"60"}, "Rate-Limit-Remaining": {strconv.Itoa(remaining)}, "Rate-Limit-Reset": {"20.5"},
	}}
}

// admitted begins as many reads as it may, up to 100, and answers none.
func admitted(q *quota) (reads int) {
	for ; reads < 100; reads++ {
		if _, ok := q.begin(false, time.Now()); !ok {
			break
		}
	}
	return reads
}

func TestReadsLeaveAReserveUntilTheWindowEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQuotas().of("account", requestsPath+"?reference_id=a")
		first, _ := q.begin(false, time.Now())
		q.begin(false, time.Now())
		q.recordReply(first, http.MethodGet, leaving(40), time.Now())
		assert.Equal(t, 9, admitted(q), "ten are spare, and one of them is on its way")
		_, ok := q.begin(true, time.Now())
		assert.True(t, ok, "a send")

		time.Sleep(20 * time.Second)
		assert.Zero(t, admitted(q))
		time.Sleep(time.Second)
		assert.Equal(t, 1, admitted(q), "one read finds out what the new window allows")
		q.recordReply(q.begun, http.MethodGet, leaving(59), time.Now())
		assert.Equal(t, 29, admitted(q))
	})
}

func TestA429PausesReadsWhateverOlderRepliesSay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQuotas().of("account", payoutsPath)
		read, _ := q.begin(false, time.Now())
		send, _ := q.begin(true, time.Now())
		q.recordReply(send, http.MethodPost, gateway.Response{Status: http.StatusTooManyRequests}, time.Now())
		q.recordReply(read, http.MethodGet, leaving(59), time.Now())
		assert.Zero(t, admitted(q))

		time.Sleep(usualPause)
		assert.Equal(t, 1, admitted(q))
		q.recordReply(q.begun, http.MethodGet, gateway.Response{Status: http.StatusOK}, time.Now())
		assert.Equal(t, 100, admitted(q), "no limit is reported")
	})
}

func TestEachAccountAndEndpointHasItsOwnQuota(t *testing.T) {
	all := newQuotas()
	q := all.of("a", paymentsPath+"/py-1")
	assert.Same(t, q, all.of("a", paymentsPath+"/py-2"))
	assert.NotSame(t, q, all.of("b", paymentsPath+"/py-1"))
	assert.NotSame(t, q, all.of("a", paymentsPath+"/py-1/capture"))
}

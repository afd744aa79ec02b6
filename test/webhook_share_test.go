package test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/webhook"
)

func TestHangingEndpointsLeaveAHealthyOneItsShare(t *testing.T) {
	s := parallelShop(t)
	// Each payment makes two events, which is enough to fill the hanging endpoints' shares in two processes.
	const hanging, payments = 5, 20
	var hung []*receiver
	for range hanging {
		hung = append(hung, s.receiver(hang))
	}
	healthy := s.receiver(http.StatusOK)
	var slowest time.Duration
	for i := range payments {
		s.send(cardPayment(fmt.Sprint("order-", i)), http.StatusCreated)
	}
	healthy.await(2 * payments)
	for _, got := range healthy.got() {
		slowest = max(slowest, got.delay(t))
	}
	t.Logf("the healthy endpoint's slowest event took %v", slowest)
	// An event that waited for a hanging attempt to end would take nearly the whole timeout.
	assert.Less(t, slowest, webhook.Timeout*2/3)
	assert.False(t, slices.ContainsFunc(hung, func(r *receiver) bool { return len(r.got()) == 0 }), "every endpoint was tried")
}

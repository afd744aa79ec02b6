package gatewaycall

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/gateway/account"
)

// fill takes every place that the caller can get.
func fill(l *callLimiter, in pool, caller account.Opened) (leaves []func()) {
	for {
		leave, entered := l.enter(in, caller)
		if !entered {
			return leaves
		}
		leaves = append(leaves, leave)
	}
}

func TestTenantsThatHoldAllTheyCanLeaveRoomForAnother(t *testing.T) {
	var l callLimiter
	first := fill(&l, sends, account.Opened{Tenant: "a", Host: "x"})
	assert.Len(t, first, 256)
	assert.Len(t, fill(&l, sends, account.Opened{Tenant: "b", Host: "x"}), 128)
	assert.Len(t, fill(&l, sends, account.Opened{Tenant: "c", Host: "x"}), 64)
	assert.Len(t, fill(&l, sends, account.Opened{Tenant: "live", Host: "x", Live: true}), 256, "sandbox takes nothing from live")

	for _, leave := range first {
		leave()
	}
	assert.Len(t, fill(&l, sends, account.Opened{Tenant: "d", Host: "x"}), 160)
}

func TestHangingGatewaysCannotFillTheWorker(t *testing.T) {
	var l callLimiter
	held := 0
	for i := range 200 {
		for _, in := range []pool{sends, workerReads} {
			got := len(fill(&l, in, account.Opened{Tenant: "a", Host: fmt.Sprint(i), Live: i%2 == 0}))
			held += got
			if i < 12 {
				assert.Positive(t, got, "five gateways that hang leave room at a sixth")
			}
		}
	}
	assert.LessOrEqual(t, held, MaxWorkerCalls)
}

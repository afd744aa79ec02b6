package intake

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// offer sends a tenant's requests through a gate at a steady rate for a minute.
// Each stays 160 ms, so the gate passes 200 a second.
func offer(t *testing.T, g *gate, tenant string, perSecond int) (passed chan time.Duration) {
	passed = make(chan time.Duration, perSecond*60)
	go func() {
		for range cap(passed) {
			time.Sleep(time.Second / time.Duration(perSecond))
			go func() {
				began := time.Now()
				if leave, err := g.enter(t.Context(), tenant); err == nil {
					passed <- time.Since(began)
					time.Sleep(160 * time.Millisecond)
					leave()
					leave()
				}
			}()
		}
	}()
	return passed
}

func TestAFloodIsShedAndStarvesNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate
		flood, modest := offer(t, &g, "flood", 600), offer(t, &g, "modest", 20)
		time.Sleep(2 * time.Minute)
		assert.Len(t, modest, 20*60)
		assert.InDelta(t, 180*60, len(flood), 250)
		var last time.Duration
		for range len(flood) {
			last = <-flood
		}
		assert.LessOrEqual(t, last, overloadWait)
		assert.Zero(t, g.inside)
		assert.Empty(t, g.queues)
	})
}

func TestABurstIsQueuedAndAHungStartLosesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate
		for range 3 * gateSlots {
			go func() {
				_, err := g.enter(t.Context(), "tenant")
				assert.NoError(t, err)
			}()
		}
		time.Sleep(time.Minute)
		assert.Zero(t, g.inside)
	})
}

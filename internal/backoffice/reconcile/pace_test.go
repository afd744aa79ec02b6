package reconcile

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestConcurrentReadsKeepToTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := newPacer(DefaultRate), time.Now()
		var readers sync.WaitGroup
		for range 10*DefaultRate + 1 {
			readers.Go(func() { p.recordResult(p.wait(t.Context())) })
		}
		readers.Wait()
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestFailingAccountIsBackedOffThenRestedThenTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start, reads := newPacer(DefaultRate), time.Now(), 0
		for ; p.wait(t.Context()); reads++ {
			p.recordResult(false)
		}
		assert.Equal(t, maxFailures, reads)
		assert.Greater(t, time.Since(start), time.Minute, "a limit counted by the minute has been outlasted")

		time.Sleep(failurePause)
		for range 20 {
			assert.True(t, p.wait(t.Context()))
			p.recordResult(true)
		}
		assert.Equal(t, time.Second/DefaultRate, p.interval)
	})
}

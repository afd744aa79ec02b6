package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACrashStopsAHostAndAFreezeDelaysIt(t *testing.T) {
	var s scheduler
	defer s.close()
	var log []string
	note := func(text string) { log = append(log, fmt.Sprint(s.elapsed, " ", text)) }
	require.NoError(t, s.run(func() {
		var crashing, freezing host
		s.After(time.Second, func() { s.crash(&crashing) })
		s.After(2*time.Second, func() { freezing.frozenUntil = day })
		finished := s.callOn(&crashing, time.Hour, func() { s.Sleep(time.Minute); note("crashed, and went on") })
		note(fmt.Sprint("crash: ", finished))
		finished = s.callOn(&freezing, time.Hour, func() { s.Sleep(time.Minute); note("thawed") })
		note(fmt.Sprint("freeze: ", finished))
		s.Sleep(day)
	}))
	assert.Equal(t, []string{"1s crash: false", "1h0m1s freeze: false", "24h0m0s thawed"}, log)
}

func TestAPanicOrAnEndlessLoopFailsOnlyItsOwnRun(t *testing.T) {
	var s scheduler
	defer s.close()
	assert.ErrorContains(t, s.run(func() { s.After(0, func() { panic("broken") }); s.Sleep(day) }), "broken")
	assert.ErrorContains(t, s.run(func() {
		s.After(forever, func() {})
		for {
			s.Sleep(0)
		}
	}), "never ends")
	assert.NoError(t, s.run(func() { s.Sleep(day) }))
}

package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack"
)

func TestARunNamesTheFaultsThatItDidNotTest(t *testing.T) {
	assert.Equal(t, []string{"stall never happened.", "restore had no effect: there were no operations lost."}, untested([]Effect{
		{Fault: "stall"},
		{Fault: "restore", Happened: 2, Counting: "operations lost"},
		{Fault: "failover", Happened: 1, Effects: 1},
	}))
}

func TestARestoreIsBlamedOnlyForWhatItChanged(t *testing.T) {
	same := devstack.Version{ID: "same", Commits: 3, Events: 2}
	losses, gone := compareVersions(
		[]devstack.Version{same, {ID: "older", Commits: 5, Events: 3}, {ID: "z"}, {ID: "a", Commits: 2}},
		[]devstack.Version{same, {ID: "older", Commits: 2, Events: 1}},
	)
	assert.Equal(t, map[string]check.Loss{"older": {EventsKept: 1}, "z": {Whole: true}, "a": {Whole: true}}, losses)
	assert.Equal(t, []string{"z", "a"}, gone)
}

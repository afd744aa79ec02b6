package settlement

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReportOfAnotherInstallationCannotFloodTheReviewQueue(t *testing.T) {
	r := &run{report: &Report{Different: maxListed}} // This keeps the test's log empty.
	queued := 0
	for range 3 {
		b := &batch{run: r}
		b.reportUnknown(t.Context(), make([]row, maxUnknown/2))
		queued += len(b.unknown)
	}
	assert.Equal(t, []int{maxUnknown, maxUnknown / 2}, []int{queued, r.report.NotQueued})
}

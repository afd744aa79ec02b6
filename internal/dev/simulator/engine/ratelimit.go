package engine

import (
	"fmt"
	"time"
)

// CountCall counts a call against an endpoint's limit, in a window that its
// first call opens. It returns the calls and the time that are left in that window.
func (b *Book) CountCall(endpoint string, limit int, window time.Duration) (remaining int, reset time.Duration, allowed bool) {
	// Each call takes one numbered key, and all of them lapse when the window ends.
	reset = window
	for number := 1; number <= limit; number++ {
		key, claimed := b.merchant.claimKey(fmt.Sprintf("call %d of %s", number, endpoint), b.Now, reset)
		if claimed {
			return limit - number, reset, true
		}
		reset = key.Until.Sub(b.Now)
	}
	return 0, reset, false
}

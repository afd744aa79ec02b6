package operation

import "time"

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func orElse(t, fallback time.Time) time.Time {
	if t.IsZero() {
		return fallback
	}
	return t
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// doublingDelay returns 1 s for the first try, then 2 s, 4 s and so on, up to limit.
func doublingDelay(try int, limit time.Duration) time.Duration {
	return min(time.Second<<min(try-1, 20), limit)
}

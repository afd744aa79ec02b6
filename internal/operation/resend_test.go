package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

func TestTheExplanationGivesTheReasonOfTheResendDecision(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(t *testing.T) *record
		allowed bool
		reason  string
	}{
		"the request never left": {func(t *testing.T) *record {
			r := accept(t, Card, keyed)
			r.send(notSent)
			return r
		}, true, "yes, since no earlier request is in doubt"},
		"no read yet":      {afterLostReply(keyed, 0), false, "only after a read"},
		"a key and a read": {afterLostReply(keyed, 1), true, "yes, the same bytes under the same key"},
		"only a reference": {afterLostReply(keyless, 1), false, "over a quiet period"},
		"a quiet period":   {afterLostReply(keyless, 3), true, "yes, the same bytes under the same key"},
		"no protection":    {afterLostReply(unprotected, 3), false, "never: this gateway would not deduplicate it"},
		"past the deadline": {func(t *testing.T) *record {
			r := afterLostReply(keyless, 3)(t)
			r.wait(15 * time.Minute)
			return r
		}, false, "no: nothing may be sent after 2027-01-04 09:15:00 UTC"},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.prepare(t)
			r.wait(5 * time.Second)
			require.Contains(t, r.Explain(r.now), c.reason)
			_, granted := r.tryPermit()
			require.Equal(t, c.allowed, granted)
		})
	}
}

// afterLostReply prepares a card payment whose reply was lost, and which some reads have not found.
func afterLostReply(rules Rules, reads int) func(*testing.T) *record {
	return func(t *testing.T) *record {
		r := accept(t, Card, rules)
		r.send(lost)
		for range reads {
			r.wait(5 * time.Second)
			r.read()
		}
		return r
	}
}

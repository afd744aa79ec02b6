package paypal

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/clock"
)

// These constants limit what one account's callbacks may cost in one process.
const (
	// verifyTimeout is well below the 30 s for which PayPal waits for Sekali to acknowledge a callback.
	verifyTimeout       = 10 * time.Second
	verificationsAtOnce = 8
	failureBurst        = 20
	failuresPerSecond   = 1
)

var errTooManyFailures = errors.New("too many callbacks have just failed verification, so PayPal was not asked")

// verificationLimit keeps forged callbacks from using up the account's rate limit at PayPal.
// Anyone can send a forged callback, and Sekali must call PayPal to learn that it is forged.
type verificationLimit struct {
	running  *semaphore.Weighted
	failures *rate.Limiter
}

func newVerificationLimit() *verificationLimit {
	return &verificationLimit{semaphore.NewWeighted(verificationsAtOnce), rate.NewLimiter(failuresPerSecond, failureBurst)}
}

// run calls verify within the limits. Only failures count against the rate, so any number of genuine callbacks can pass.
// During a flood of forgeries, a genuine callback may get an error, and PayPal then sends that callback again.
func (l *verificationLimit) run(ctx context.Context, verify func() error) error {
	if err := clock.Acquire(ctx, l.running); err != nil {
		return err
	}
	defer l.running.Release(1)
	if l.failures.TokensAt(clock.Now(ctx)) < 1 {
		return errTooManyFailures
	}
	err := verify()
	if err != nil {
		l.failures.ReserveN(clock.Now(ctx), 1)
	}
	return err
}

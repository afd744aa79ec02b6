package paypal

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// These bound what one account's callbacks may cost in one process.
const (
	// verifyTimeout is well inside the 30 s for which PayPal waits for our answer.
	verifyTimeout       = 10 * time.Second
	verificationsAtOnce = 8
	failureBurst        = 20
	failuresPerSecond   = 1
)

var errTooManyFailures = errors.New("too many callbacks have just failed verification, so PayPal was not asked")

// verificationLimit keeps forged callbacks from using up the account's rate
// limit at PayPal. Anyone can send one, and each costs a call to find out.
type verificationLimit struct {
	open     *semaphore.Weighted
	failures *rate.Limiter
}

func newVerificationLimit() *verificationLimit {
	return &verificationLimit{semaphore.NewWeighted(verificationsAtOnce), rate.NewLimiter(failuresPerSecond, failureBurst)}
}

// run counts only failures, so that any number of genuine callbacks get through.
// One that is turned away during a flood gets an error that makes PayPal send it again.
func (l *verificationLimit) run(ctx context.Context, verify func() error) error {
	if err := l.open.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.open.Release(1)
	if l.failures.Tokens() < 1 {
		return errTooManyFailures
	}
	err := verify()
	if err != nil {
		l.failures.Reserve()
	}
	return err
}

package test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	aDay = 24 * time.Hour
	// Midtrans keeps a key for keyWindow, and Sekali sends for sendWindow.
	keyWindow  = 5 * time.Minute
	sendWindow = 15 * time.Minute
)

func TestResendAfterTheKeyWindowWaitsForAQuietPeriod(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.ErrorBefore, For: keyWindow})
	assert.Equal(t, "succeeded", m.run(savedCard()).Status)
	assert.Equal(t, 1, m.charges())

	sends := m.requests(simulator.CallCharge)
	first, last, before := sends[0].ReceivedAt, sends[len(sends)-1].ReceivedAt, sends[len(sends)-2].ReceivedAt
	require.Greater(t, last.Sub(first), keyWindow)
	var quiet []time.Time
	for _, read := range m.requests(simulator.CallStatus) {
		if !read.ReceivedAt.Before(before) && !read.ReceivedAt.After(last) {
			quiet = append(quiet, read.ReceivedAt)
		}
	}
	require.GreaterOrEqual(t, len(quiet), 3)
	assert.GreaterOrEqual(t, quiet[len(quiet)-1].Sub(quiet[0]), 10*time.Second)
}

func TestDaysOfDoubtGoToReviewAndContinueAsNewWithoutFailing(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.ErrorAfter})
	m.fault(simulator.Fault{Kind: simulator.StatusError, For: 3 * aDay})
	for at, reason := range map[time.Duration]string{14 * time.Minute: "", 16 * time.Minute: "unresolved", 71 * time.Hour: "unresolved"} {
		m.at(at, func(p merchant.Payment) {
			assert.Equal(t, "uncertain", p.Status, at)
			assert.Equal(t, reason, p.Review.Reason, at)
		})
	}
	payment := m.run(savedCard())
	assert.Equal(t, "succeeded", payment.Status)
	assert.Empty(t, payment.Review.Reason)
	assert.Greater(t, m.runs, 1, "it continued as new")
	assert.Len(t, m.requests(simulator.CallCharge), 1)
	assert.Equal(t, []string{"payment.uncertain", "payment.needs_review", "order.paid", "payment.succeeded"}, m.api.events(payment.ID))
}

func TestRequestThatNeverLandsIsNeitherFailedNorSentForEver(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.ErrorBefore, Times: simulator.Always})
	m.at(aDay, func(merchant.Payment) { m.stop() })
	payment := m.run(savedCard())
	assert.Equal(t, "uncertain", payment.Status)
	assert.Equal(t, "unresolved", payment.Review.Reason)
	sends := m.requests(simulator.CallCharge)
	assert.Greater(t, len(sends), 1)
	assert.Less(t, sends[len(sends)-1].ReceivedAt.Sub(payment.CreatedAt), sendWindow)
}

func TestRefusalAfterALostSendGoesToReview(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.ErrorBefore})
	m.at(time.Hour, func(merchant.Payment) { m.stop() })
	payment := m.run(merchant.NewOrder("INV-1", merchant.Card("invalid")))
	assert.Equal(t, "uncertain", payment.Status)
	assert.Equal(t, "unresolved", payment.Review.Reason)
}

func TestPaymentThatWasProvablyNeverSentFailsAfterItsWindow(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	payment := m.run(savedCard())
	assert.Equal(t, "not_attempted", payment.Failure.Code)
	assert.WithinDuration(t, payment.CreatedAt.Add(sendWindow), payment.UpdatedAt, time.Minute)
}

func TestTransferPaidOnTheFifthDayWithNoCallbackIsFoundWithinAnHour(t *testing.T) {
	m := newTimeMachine(t)
	m.at(5*aDay, func(p merchant.Payment) {
		_, err := m.sim.Pay(simulator.Target{Code: p.NextAction.Code()}, simulator.PayOptions{})
		assert.NoError(t, err)
	})
	order := transfer("bca")
	order.ExpiresIn = int(7 * aDay / time.Second)
	payment := m.run(order)
	assert.Equal(t, "succeeded", payment.Status)
	assert.LessOrEqual(t, payment.UpdatedAt.Sub(payment.PaidAt), time.Hour+time.Minute)
	assert.Equal(t, 1, m.runs, "polls do not lengthen its history")
	assert.Less(t, len(m.requests(simulator.CallStatus)), 2*5*24, "polling backed off to about hourly")
	assert.Equal(t, "pending", m.api.send(order.Pay("key-1"), http.StatusCreated).Status, "the stored answer stays")
}

func TestCodeThatTheGatewayWillNotCloseGoesToReviewAndIsClosedLater(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.SilentExpiry})
	m.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallExpire, For: 3 * time.Hour})
	m.at(aDay+2*time.Hour, func(p merchant.Payment) {
		assert.Equal(t, "pending", p.Status, "our clock alone decides nothing")
		assert.Equal(t, "overdue", p.Review.Reason)
	})
	payment := m.run(transfer("bca"))
	assert.Equal(t, "expired", payment.Status)
	assert.Empty(t, payment.Review.Reason)
	assert.Equal(t, simulator.StateExpired, m.sim.Transactions(simulator.Filter{})[0].State)
}

func TestTransferIsRuledOutOnceTheGatewayIsBackFromALongOutage(t *testing.T) {
	m := newTimeMachine(t)
	m.fault(simulator.Fault{Kind: simulator.ErrorBefore, For: time.Hour})
	m.fault(simulator.Fault{Kind: simulator.StatusError, For: time.Hour})
	m.at(59*time.Minute, func(p merchant.Payment) { assert.Equal(t, "uncertain", p.Status, "no clock fails it") })
	payment := m.run(transfer("bca"))
	assert.Equal(t, []string{"expired", ""}, []string{payment.Status, payment.Review.Reason})
	assert.Empty(t, m.sim.Transactions(simulator.Filter{}))
}

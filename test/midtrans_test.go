package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestMidtransRefundAtTheWrongHourFreesItsAmount(t *testing.T) {
	s := parallelShop(t)
	id := s.paid("midtrans")
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallRefund, Code: 418, InBody: true})
	assert.Equal(t, "try_later", s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-2")), "failed").Failure.Code)

	for _, amount := range []string{"100000", "50000"} {
		assert.Empty(t, s.await(s.accepted(merchant.Refund{PaymentID: id, Amount: amount}.Send(amount)), "succeeded").Review.Reason)
	}
	assert.Equal(t, 2, s.moved(simulator.MovementRefund))
}

func TestMidtransCancelOfAHoldWaitsForAStatusRead(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	id := s.held("midtrans")
	outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	before := len(s.requests(simulator.CallStatus))
	s.send(merchant.Cancel(id, "key-2").Waiting(0), http.StatusAccepted)
	s.eventually("it has tried twice", func() bool { return len(s.requests(simulator.CallStatus)) >= before+2 })
	assert.Empty(t, s.requests(simulator.CallCancel))

	require.NoError(t, stack.Simulator.RemoveFault(outage))
	s.await(id, "canceled")
	assert.Equal(t, 1, s.moved(simulator.MovementRelease))
}

func TestMidtransChannelThatIsNotActivatedFreesTheOrder(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Code: http.StatusPaymentRequired, InBody: true})
	assert.Contains(t, s.await(s.submit(qris()), "failed").Failure.Message, "not activated")
	s.await(s.accepted(savedCard().Pay("key-2")), "succeeded")
	assert.Equal(t, 1, s.charges())
}

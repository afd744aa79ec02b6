package simulator_test

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

var cardOrder = order("o-1", 20_000, card("saved-1"))

func TestFaultsHideWhetherTheCardWasCharged(t *testing.T) {
	t.Parallel()
	const reset = 0
	for _, c := range []struct {
		fault   simulator.Fault
		http    int
		code    string
		charges int
	}{
		{simulator.Fault{Kind: simulator.ResetBefore}, reset, "", 0},
		{simulator.Fault{Kind: simulator.ResetAfter}, reset, "", 1},
		{simulator.Fault{Kind: simulator.LoseReply, Delay: time.Millisecond}, reset, "", 1},
		{simulator.Fault{Kind: simulator.ErrorBefore, Code: 503}, 503, "503", 0},
		{simulator.Fault{Kind: simulator.ErrorAfter}, 502, "502", 1},
		{simulator.Fault{Kind: simulator.ErrorAfter, Code: 500, InBody: true}, 200, "500", 1},
		{simulator.Fault{Kind: simulator.HTMLReply}, 502, "", 1},
		{simulator.Fault{Kind: simulator.GarbledReply}, 200, "", 1},
		{simulator.Fault{Kind: simulator.RateLimit}, 429, "429", 0},
	} {
		t.Run(string(c.fault.Kind), func(t *testing.T) {
			t.Parallel()
			s := setup(t)
			s.fault(c.fault)
			a, err := s.tryCharge(t.Context(), "k", cardOrder)
			assert.Equal(t, c.http == reset, err != nil, err)
			assert.Equal(t, c.http, a.HTTP)
			assert.Equal(t, c.code, a.Code)
			assert.Equal(t, c.charges, s.Ledger(simulator.Filter{}).Charges)

			assert.Equal(t, "200 capture", s.post("charge", "k", cardOrder).outcome())
			assert.Equal(t, "charge 20000", s.ledger())
			assert.Equal(t, c.fault.Kind, s.Requests(simulator.Filter{})[0].Fault)
		})
	}
}

func TestHangingFaultsOutlastTheClient(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault  simulator.Fault
		result simulator.Result
		ledger string
	}{
		{simulator.Fault{Kind: simulator.LoseRequest}, simulator.ResultDropped, "nothing"},
		{simulator.Fault{Kind: simulator.LoseReply}, simulator.ResultProcessed, "charge 20000"},
		{simulator.Fault{Kind: simulator.SlowReply, Delay: never}, simulator.ResultProcessed, "charge 20000"},
	} {
		s := setup(t)
		s.fault(c.fault)
		s.chargeAndHangUp("k", cardOrder, c.result)
		assert.Equal(t, c.ledger, s.ledger())
	}
}

func TestLateRequestOpensASecondTransactionOnAKeylessChannel(t *testing.T) {
	t.Parallel()
	s := setup(t)
	late := s.fault(simulator.Fault{Kind: simulator.ProcessLate, Delay: never})
	s.chargeAndHangUp("k", order("o-1", 1, permata), simulator.ResultWaiting)
	assert.Equal(t, "404", s.status("o-1").Code)
	resent := s.post("charge", "k", order("o-1", 1, permata))
	s.post("o-1/expire", "", "")

	require.NoError(t, s.Release(late))
	s.awaitFirstRequest(simulator.ResultProcessed)
	orphan := s.status("o-1")
	assert.Equal(t, "201 pending", orphan.outcome())
	assert.NotEqual(t, resent.Permata, orphan.Permata)
}

func TestRepeatGetsHTTP202WhileTheFirstRuns(t *testing.T) {
	t.Parallel()
	s := setup(t)
	slow := s.fault(simulator.Fault{Kind: simulator.ProcessSlowly, Delay: never})
	s.chargeAndHangUp("k", cardOrder, simulator.ResultWaiting)
	assert.Equal(t, http.StatusAccepted, s.post("charge", "k", cardOrder).HTTP)
	assert.Equal(t, "nothing", s.ledger())

	require.NoError(t, s.Release(slow))
	s.awaitFirstRequest(simulator.ResultProcessed)
	assert.Equal(t, "200 capture", s.post("charge", "k", cardOrder).outcome())
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestConcurrentRepeatsChargeOnce(t *testing.T) {
	t.Parallel()
	s := setup(t)
	var clients sync.WaitGroup
	for range 30 {
		clients.Go(func() {
			_, err := s.tryCharge(t.Context(), "k", cardOrder)
			assert.NoError(t, err)
		})
	}
	clients.Wait()
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestCloseEndsAHangingRequest(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.LoseRequest})
	failed := make(chan error)
	go func() {
		_, err := s.tryCharge(t.Context(), "k", cardOrder)
		failed <- err
	}()
	s.awaitFirstRequest(simulator.ResultDropped)
	require.NoError(t, s.Close())
	assert.Error(t, <-failed)
}

func TestFaultsMatchNarrowlyAndApplyInOrder(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Provider: "midtrans", Merchant: serverKey, Reference: "pay_a", Times: 2})
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Reference: "pay_a-1", Call: simulator.CallAny})

	assert.Equal(t, "201", s.charge("pay_b-1", bni).Code)
	assert.Equal(t, "201", s.as(serverKey+"2").charge("pay_a-2", bni).Code)
	assert.Equal(t, "404", s.status("pay_a-2").Code)
	for _, want := range []string{"502", "502", "429", "201"} {
		assert.Equal(t, want, s.charge("pay_a-1", bni).Code)
	}

	s.fault(simulator.Fault{Kind: simulator.StatusError, Merchant: serverKey, Reference: "pay_a", Times: simulator.Always})
	id := s.Transactions(simulator.Filter{Merchant: serverKey, Reference: "pay_a"})[0].ID
	assert.Equal(t, "502", s.status(id).Code, "a read by transaction ID matches by its reference")
	assert.Equal(t, "502", s.status(id).Code)
	s.ClearFaults(simulator.Filter{Merchant: serverKey})
	assert.Equal(t, "201", s.status(id).Code)
}

func TestFaultThatCouldNeverApplyIsRefused(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for _, f := range []simulator.Fault{
		{Kind: "lose"},
		{Kind: simulator.LoseReply, Provider: "other"},
		{Kind: simulator.LoseReply, Call: simulator.CallCallback},
		{Kind: simulator.StatusStale, Call: simulator.CallCharge},
		{Kind: simulator.CallbackNever, State: "settlement"},
		{Kind: simulator.ErrorAfter, Code: 200},
		{Kind: simulator.LoseReply, Times: -2},
	} {
		_, err := s.AddFault(f)
		assert.ErrorIs(t, err, simulator.ErrInvalid, "%+v", f)
	}
}

func TestStatusLagsForADuration(t *testing.T) {
	t.Parallel()
	for kind, lagging := range map[simulator.FaultKind]string{
		simulator.StatusNotFound: "404", simulator.StatusStale: "201 pending",
	} {
		s := setup(t)
		s.fault(simulator.Fault{Kind: kind, For: time.Minute})
		s.charge("o-1", bni)
		s.pay("o-1")
		for _, want := range []string{lagging, lagging, "200 settlement"} {
			assert.Equal(t, want, s.status("o-1").outcome())
			_, err := s.AdvanceClock("", 30*time.Second)
			require.NoError(t, err)
		}
	}
}

func TestSilentExpiryStaysPendingUntilClosed(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.SilentExpiry})
	s.charge("o-1", gopay)
	s.advance(time.Hour)
	s.advance(time.Hour)
	assert.Equal(t, "201 pending", s.status("o-1").outcome())
	assert.Equal(t, "407 expire", s.post("o-1/expire", "", "").outcome())
}

func TestCustomerFeeIsExplainedInEitherPlace(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.CustomerFee, Times: 2})
	const info = `{"gross_amount_info":{"original_amount":"20000","gross_amount":"20141","customer_imposed_payment_fee":"141"}}`
	var body struct {
		ExtraInfo json.RawMessage `json:"extra_info"`
		Metadata  json.RawMessage `json:"metadata"`
	}
	assert.Equal(t, "20141.00", s.charge("o-1", gopay+`,"metadata":{"cart":7}`).Gross)
	require.NoError(t, json.Unmarshal([]byte(s.status("o-1").Raw), &body))
	assert.JSONEq(t, `{"cart":7,"extra_info":`+info+`}`, string(body.Metadata))

	require.NoError(t, json.Unmarshal([]byte(s.charge("o-2", gopay).Raw), &body))
	assert.JSONEq(t, info, string(body.ExtraInfo))
	s.pay("o-2")
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestStatusCanCarryTheTransactionIDAsOrderID(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.IDAsReference})
	opened := s.charge("o-1", gopay)
	assert.Equal(t, opened.ID, s.status("o-1").OrderID)
	assert.Equal(t, "o-1", s.status("o-1").OrderID)
}

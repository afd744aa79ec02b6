package test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// stampede sends n requests at once, spread over two processes.
func stampede(s *shop, n int, request func(i int) merchant.Request) []merchant.Response {
	responses := make([]merchant.Response, n)
	shops := []*shop{s, s.via(second)}
	var clients sync.WaitGroup
	for i := range n {
		clients.Go(func() {
			var err error
			responses[i], err = shops[i%2].api.Do(s.t.Context(), request(i).Waiting(60))
			assert.NoError(s.t, err)
		})
	}
	clients.Wait()
	return responses
}

func TestHundredConcurrentRequestsWithOneKeyMakeOneCharge(t *testing.T) {
	s := newShop(t)
	responses := stampede(s, 100, func(int) merchant.Request { return savedCard().Pay("key-1") })

	first := 0
	for _, response := range responses {
		require.Equal(t, http.StatusCreated, response.Status, "%s", response.Body)
		require.Equal(t, responses[0].Body, response.Body)
		if response.Header.Get("Idempotent-Replayed") != "true" {
			first++
		}
	}
	assert.Equal(t, 1, first)
	assert.Len(t, s.list[merchant.Payment]("/v1/payments"), 1)
	assert.Len(t, s.requests(simulator.CallCharge), 1)
	assert.Equal(t, 1, s.charges())
}

func TestConcurrentKeysForOneOrderMakeOneCharge(t *testing.T) {
	s := newShop(t)
	statuses := map[int]int{}
	for _, response := range stampede(s, 50, func(i int) merchant.Request { return savedCard().Pay(fmt.Sprint("key-", i)) }) {
		statuses[response.Status]++
	}
	assert.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusConflict: 49}, statuses)
	assert.Equal(t, 1, s.charges())
}

func TestRepeatGetsTheSameBytesWhileGetShowsThePresent(t *testing.T) {
	s := parallelShop(t)
	first := s.do(transfer("bca").Pay("key-1").Waiting(60))
	payment := s.decode[merchant.Payment](first, http.StatusCreated)
	assert.Empty(t, first.Header.Get("Idempotent-Replayed"))
	s.pay(payment.ID, simulator.PayOptions{})
	s.await(payment.ID, "succeeded")

	sameMeaning := merchant.Request{Method: http.MethodPost, Path: "/v1/payments", Key: `"key-1"`, Body: []byte(`{
		"method": {"bank": "BCA", "type": "virtual_account"}, "capture": "automatic", "metadata": {},
		"currency": "idr", "amount": "150000.00", "order_id": "INV-1" }`)}
	again := s.via(second).do(sameMeaning)
	assert.Equal(t, http.StatusCreated, again.Status)
	assert.Equal(t, "true", again.Header.Get("Idempotent-Replayed"))
	assert.Equal(t, string(first.Body), string(again.Body))
	assert.Regexp(t, `"msg":"duplicate request".*`+payment.ID+`.*"outcome":"replayed"`, s.logs())
	s.eventually("the repeat is in the timeline", func() bool {
		return strings.Contains(s.timeline(payment.ID).String(), "got the stored answer")
	})
}

func TestKeyUsedForAnotherRequestIsRefused(t *testing.T) {
	s := parallelShop(t)
	payment := s.create(savedCard())
	for _, change := range []func(*merchant.Order){
		func(o *merchant.Order) { o.Amount = "150001" },
		func(o *merchant.Order) { o.OrderID = "INV-2" },
		func(o *merchant.Order) { o.Method.Token = "saved-other" },
		func(o *merchant.Order) { o.Metadata = map[string]string{"a": "b"} },
	} {
		order := savedCard()
		change(&order)
		problem := s.refused(order.Pay("key-1"), http.StatusUnprocessableEntity, "idempotency_key_mismatch")
		assert.Equal(t, payment.ID, problem.ObjectID)
	}
	assert.Len(t, s.requests(simulator.CallCharge), 1)
}

func TestRepeatWhileProcessingWaitsOrGets409(t *testing.T) {
	s := parallelShop(t)
	slow := s.fault(simulator.Fault{Kind: simulator.ProcessSlowly, Delay: patience})
	first := s.do(savedCard().Pay("key-1").Waiting(0))
	payment := s.decode[merchant.Payment](first, http.StatusAccepted)
	assert.Equal(t, "processing", payment.Status)

	impatient := s.do(savedCard().Pay("key-1").Waiting(0))
	assert.Equal(t, "idempotency_key_in_use", s.decode[merchant.Problem](impatient, http.StatusConflict).Code)
	for _, response := range []merchant.Response{first, impatient} {
		assert.Equal(t, "/v1/payments/"+payment.ID, response.Header.Get("Location"))
		assert.NotEmpty(t, response.Header.Get("Retry-After"))
	}

	s.eventually("the gateway has the charge", func() bool { return len(s.calls()) > 0 })
	require.NoError(t, stack.Simulator.Release(slow))
	assert.Equal(t, "succeeded", s.via(second).create(savedCard()).Status)
	assert.Equal(t, 1, s.charges())
}

func TestOrderIsHeldUntilItsPaymentFails(t *testing.T) {
	s := parallelShop(t)
	pending := s.create(transfer("bni"))
	problem := s.refused(savedCard().Pay("key-2"), http.StatusConflict, "order_conflict")
	assert.Equal(t, []string{pending.ID, "pending"}, []string{problem.PaymentID, problem.PaymentStatus})

	s.act(stack.Simulator.Deny, pending.ID)
	s.await(pending.ID, "failed")
	paid := s.send(savedCard().Pay("key-2"), http.StatusCreated) // the 409 left the key unused
	assert.Equal(t, "succeeded", paid.Status)
	assert.Equal(t, paid.ID, s.refused(savedCard().Pay("key-3"), http.StatusConflict, "order_conflict").PaymentID)
	assert.Equal(t, pending.ID, s.create(transfer("bni")).ID, "a repeat is recognised before the order is looked at")
	assert.Equal(t, 1, s.charges())
}

func TestKeysAndOrdersBelongToTheirTenant(t *testing.T) {
	a, b := parallelShop(t), newShop(t)
	assert.NotEqual(t, a.create(savedCard()).ID, b.create(savedCard()).ID)
	assert.NotEqual(t, a.requests(simulator.CallCharge)[0].IdempotencyKey, b.requests(simulator.CallCharge)[0].IdempotencyKey)
	assert.Equal(t, []int{1, 1}, []int{a.charges(), b.charges()})
}

func TestKeyOutlivesItsAnswerAndItsWorkflow(t *testing.T) {
	s := parallelShop(t)
	payment := s.create(transfer("bri"))
	s.pay(payment.ID, simulator.PayOptions{})
	s.history(s.workflowID(payment.ID))
	s.deleteWorkflow(stack, payment.ID)
	s.sql("UPDATE idempotency_keys SET answered_at = now() - interval '31 days' WHERE tenant_id = $1", s.ID)

	s.eventually("the sweep has pruned the answer", func() bool { return s.create(transfer("bri")).Status == "succeeded" })
	assert.Equal(t, "true", s.do(transfer("bri").Pay("key-1")).Header.Get("Idempotent-Replayed"))
	s.refused(transfer("bca").Pay("key-1"), http.StatusUnprocessableEntity, "idempotency_key_mismatch")
	assert.Len(t, s.requests(simulator.CallCharge), 1)
}

func TestBadInputNamesItsFieldReachesNoGatewayAndLeavesTheKeyUnused(t *testing.T) {
	s := parallelShop(t)
	good := savedCard().Pay("key-1")
	for _, c := range []struct{ old, replacement, param string }{
		{`"150000"`, `150000`, "amount"},
		{`"150000"`, `"150.000"`, "amount"},
		{`"150000"`, `"150000.50"`, "amount"},
		{`"150000"`, `"9999"`, "amount"},
		{`"IDR"`, `"USD"`, "currency"},
		{`"INV-1"`, `"INV\u0000"`, "order_id"},
		{`"INV-1"`, `"INV-1\u200b"`, "order_id"},
		{`"INV-1"`, "\"INV\xff\"", "order_id"},
		{`"currency"`, `"amount":"1","currency"`, "amount"},
		{`"currency"`, `"colour":"red","currency"`, "colour"},
		{`"currency"`, `"gateway":"stripe","currency"`, "gateway"},
		{`"saved-card"`, `"4811 1111 1111 1114"`, "method.token"},
		{`"card","token":"saved-card"`, `"virtual_account","bank":"acme"`, "method.bank"},
		{`"card","token":"saved-card"`, `"ewallet","wallet":"ovo"`, "customer.phone"},
		{`"card","token":"saved-card"`, `"paypal"`, "method.type"},
	} {
		bad := good
		bad.Body = []byte(strings.Replace(string(good.Body), c.old, c.replacement, 1))
		assert.Equal(t, c.param, s.refused(bad, http.StatusBadRequest, "invalid_request").Param, "%s", bad.Body)
	}
	huge := good
	huge.Body = []byte(strings.Repeat(" ", 1<<20) + string(good.Body))
	s.refused(huge, http.StatusRequestEntityTooLarge, "request_too_large")
	s.refused(savedCard().Pay(""), http.StatusBadRequest, "idempotency_key_missing")
	s.refused(savedCard().Pay(strings.Repeat("k", 256)), http.StatusBadRequest, "invalid_request")
	assert.Empty(t, s.calls())

	assert.Equal(t, "succeeded", s.create(savedCard()).Status)
	assert.Equal(t, 1, s.charges())
}

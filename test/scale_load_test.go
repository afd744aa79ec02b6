package test

import (
	"net/http"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// loadPayments gives the shop n more payments, as Stack.CopyPayments describes them.
func (s *shop) loadPayments(n int) {
	s.t.Helper()
	model := func(name string, method merchant.Method) string {
		return s.send(merchant.NewOrder(name, method).Pay(name).Waiting(60), http.StatusCreated).ID
	}
	paid, expired := model("paid", merchant.VirtualAccount("bca")), model("expired", merchant.VirtualAccount("bca"))
	declined := model("declined", merchant.Card("deny"))
	s.pay(paid, simulator.PayOptions{})
	s.act(stack.Simulator.Expire, expired)
	s.await(paid, "succeeded")
	s.await(expired, "expired")

	require.NoError(s.t, stack.CopyPayments(s.t.Context(), devstack.Models{Tenant: s.ID, Paid: paid, Expired: expired, Declined: declined}, n))
}

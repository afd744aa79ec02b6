package stripe

import (
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

func simulate(t *testing.T) (*client, *simulator.Simulator) {
	sim, err := simulator.New(simulator.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(sim)
	t.Cleanup(func() {
		assert.NoError(t, sim.Close())
		server.Close()
	})
	return openURL(t, server.URL+"/stripe"), sim
}

// pay creates an intent and confirms it.
func pay(t *testing.T, c *client, reference, token string, details operation.Details) operation.Reply {
	call := gateway.Call{
		Kind: operation.Charge, Reference: reference, Amount: dollars, Details: details, Token: token,
		OrderID: "INV/1", Version: operation.RequestVersion,
	}
	created := c.Send(t.Context(), call)
	require.Equal(t, operation.Acknowledged, created.Outcome, created.Detail)
	call.LaterCall, call.Target.ID = confirmCall, created.Transaction.ID
	return c.Send(t.Context(), call)
}

func TestASpentPaymentMethodIsAnInvalidToken(t *testing.T) {
	c, sim := simulate(t)
	require.Equal(t, operation.Succeeded, pay(t, c, "pay-1", "pm_1Abc", card).Transaction.Status)
	again := pay(t, c, "pay-2", "pm_1Abc", card)
	assert.Equal(t, operation.Refused, again.Outcome)
	assert.Equal(t, operation.InvalidToken, again.Code)
	assert.Equal(t, 1, sim.Ledger(simulator.Filter{}).Charges)
}

func TestNoOptionalDetailFailsAPayment(t *testing.T) {
	c, sim := simulate(t)
	addresses := []string{"tokocontoh://", "https://toko.example/terima kasih?nama=José", "https://a.id/" + strings.Repeat("é", 1900)}
	for i, address := range addresses {
		details := card
		details.ReturnURL, details.Description = address, strings.Repeat("山", 1000)
		reply := pay(t, c, "pay-"+strconv.Itoa(i), "pm_card_visa", details)
		assert.Equal(t, operation.Succeeded, reply.Transaction.Status, reply.Detail)
	}
	assert.Equal(t, len(addresses), sim.Ledger(simulator.Filter{}).Charges)
}

func TestAWrongKeyIsARefusalOfTheAccount(t *testing.T) {
	c, _ := simulate(t)
	require.NoError(t, c.Check(t.Context()))
	c.secretKey = "sk_live_revoked"
	require.ErrorIs(t, c.Check(t.Context()), gateway.ErrAccountRefused)
	_, err := c.Read(t.Context(), gateway.Query{KnownIDs: []string{"pi_1"}})
	require.ErrorIs(t, err, gateway.ErrAccountRefused)
	assert.True(t, c.Send(t.Context(), createCall).AccountRefused)
}

func TestAnOldPaymentIsFoundByItsReferenceAlone(t *testing.T) {
	c, sim := simulate(t)
	paid := pay(t, c, "old", "pm_card_visa", card).Transaction
	newer := createCall
	newer.Key = ""
	for range 100 {
		c.Send(t.Context(), newer)
	}
	_, err := sim.AdvanceClock("", time.Hour)
	require.NoError(t, err)
	found, err := c.Read(t.Context(), gateway.Query{Reference: "old"})
	require.NoError(t, err)
	assert.Equal(t, []operation.Transaction{paid}, found)
}

package midtrans

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/simulator"
)

// simulated is the adapter on a simulator of its own.
type simulated struct {
	gateway.Gateway
	sim       *simulator.Simulator
	callbacks chan []byte
}

func simulate(t *testing.T) simulated {
	t.Helper()
	sim, err := simulator.New(simulator.Options{})
	require.NoError(t, err)
	s := simulated{sim: sim, callbacks: make(chan []byte, 16)}
	server := httptest.NewServer(sim)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.callbacks <- body
	}))
	t.Cleanup(func() {
		assert.NoError(t, sim.Close())
		server.Close()
		receiver.Close()
	})
	s.Gateway, err = Provider().Open(gateway.Account{
		BaseURL: server.URL + simulator.MidtransPath, CallbackURL: receiver.URL,
		Credentials: []byte(`{"server_key":"` + simulator.MidtransKeyPrefix + `test"}`),
	})
	require.NoError(t, err)
	return s
}

func (s simulated) readOne(t *testing.T, q gateway.Query) operation.Transaction {
	t.Helper()
	found, err := s.Read(t.Context(), q)
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

// claim waits for a verified callback that claims the status.
func (s simulated) claim(t *testing.T, status operation.Status) operation.Transaction {
	t.Helper()
	for {
		select {
		case body := <-s.callbacks:
			callbacks, err := s.Verify(t.Context(), nil, body)
			require.NoError(t, err)
			require.Equal(t, reference, callbacks[0].Reference)
			if callbacks[0].Claim.Status == status {
				return callbacks[0].Claim
			}
		case <-time.After(10 * time.Second):
			require.FailNow(t, "no callback", status)
		}
	}
}

func TestEveryChannelAgainstTheSimulator(t *testing.T) {
	for _, declared := range Provider().Channels {
		t.Run(declared.Name, func(t *testing.T) {
			s := simulate(t)
			call := charge(operation.Details{Customer: operation.Customer{Phone: "08123456789"}, ExpiresIn: int64(declared.MaxExpiry.Seconds())})
			call.AcceptedAt = time.Now()
			for _, tc := range wireCases {
				if tc.details.Method.Channel() == declared.Name {
					call.Details.Method = tc.details.Method
				}
			}
			q := gateway.Query{Kind: operation.Charge, Reference: reference, Details: operation.Details{Method: call.Details.Method}}
			found, err := s.Read(t.Context(), q)
			require.NoError(t, err)
			require.Empty(t, found)

			reply := s.Send(t.Context(), call)
			require.Equal(t, operation.Answered, reply.Outcome, reply.Detail)
			first := reply.Transaction
			assert.Equal(t, operation.Pending, first.Status)
			assert.NotZero(t, first.NextAction)
			assert.WithinDuration(t, call.AcceptedAt.Add(declared.MaxExpiry), first.ExpiresAt, 10*time.Second)
			assert.Equal(t, first.ID, s.readOne(t, q).ID)

			// What the channel declares about keys is what the gateway does.
			if repeat := s.Send(t.Context(), call); declared.Rules.KeyWindow > 0 {
				assert.Equal(t, reply, repeat)
			} else {
				assert.Equal(t, operation.Conflict, repeat.Outcome)
			}

			closed, err := s.Close(t.Context(), q, first.ID)
			require.NoError(t, err)
			assert.Equal(t, operation.Expired, closed.Status)

			// The order ID is free again, and comes to own a second transaction.
			call.Key, call.Token = "key-2", "tok-second"
			second := s.Send(t.Context(), call).Transaction
			_, err = s.sim.Pay(simulator.Target{TransactionID: second.ID}, simulator.PayOptions{})
			require.NoError(t, err)
			assert.Equal(t, second.ID, s.claim(t, operation.Succeeded).ID)
			_, err = s.Close(t.Context(), q, second.ID)
			require.ErrorContains(t, err, "Midtrans 412")

			q.Known = []string{first.ID}
			found, err = s.Read(t.Context(), q)
			require.NoError(t, err)
			require.Equal(t, []string{second.ID + " succeeded", first.ID + " expired"}, summary(found))
			assert.Equal(t, rp75000, found[0].Amount)
			assert.WithinDuration(t, time.Now(), found[0].PaidAt, 30*time.Second)
			assert.Equal(t, 1, s.sim.Ledger(simulator.Filter{}).Charges)
		})
	}
}

func TestACardChargedBehindAFaultIsFoundByARead(t *testing.T) {
	for kind, outcome := range map[simulator.FaultKind]operation.Outcome{
		simulator.ResetAfter:    operation.Unknown,
		simulator.ErrorAfter:    operation.Unknown,
		simulator.HTMLReply:     operation.Unknown,
		simulator.GarbledReply:  operation.Unknown,
		simulator.CustomerFee:   operation.Answered,
		simulator.IDAsReference: operation.Answered,
	} {
		t.Run(string(kind), func(t *testing.T) {
			s := simulate(t)
			_, err := s.sim.AddFault(simulator.Fault{Kind: kind})
			require.NoError(t, err)

			assert.Equal(t, outcome, s.Send(t.Context(), charge(operation.Details{Method: card})).Outcome)

			found := s.readOne(t, gateway.Query{Kind: operation.Charge, Reference: reference, Details: operation.Details{Method: card}})
			assert.Equal(t, operation.Succeeded, found.Status)
			assert.Equal(t, rp75000, found.Amount)
			assert.Equal(t, 1, s.sim.Ledger(simulator.Filter{}).Charges)
		})
	}
}

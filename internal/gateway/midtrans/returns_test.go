package midtrans

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

var thePayment = simulator.Target{Reference: reference}

// partlyRefunded settles a card payment, and refunds 5,000 rupiah of it through the adapter. It returns that call.
func (s simulated) partlyRefunded(t *testing.T) gateway.Call {
	t.Helper()
	call := s.charged(t, false, operation.Refund)
	_, err := s.sim.Settle(thePayment)
	require.NoError(t, err)
	assert.Equal(t, &operation.Returns{}, s.readOne(t, query(nil, nil)).Returns, "nothing has gone back yet")
	call.Reference, call.Amount = operation.NewID(operation.Refund, "shop", "1").Reference(1), money.Major(5000, idr)
	require.Equal(t, operation.Acknowledged, s.Send(t.Context(), call).Outcome)
	return call
}

// nextReturns waits for a callback about the payment that has Returns.
func (s simulated) nextReturns(t *testing.T) operation.Returns {
	t.Helper()
	for {
		if report := s.claim(t, operation.Succeeded); report.Returns != nil {
			return *report.Returns
		}
	}
}

func TestADashboardRefundIsReportedWithItsPayment(t *testing.T) {
	s := simulate(t)
	own := s.partlyRefunded(t)
	_, err := s.sim.RefundInDashboard(thePayment, simulator.PartOptions{Amount: 7000})
	require.NoError(t, err)

	heard := s.nextReturns(t).Refunds
	require.Len(t, heard, 1, "Sekali's own refund has a callback of its own")
	assert.Equal(t, money.Major(7000, idr), heard[0].Amount)

	listed := s.readOne(t, query(nil, nil)).Returns.Refunds
	require.Len(t, listed, 2)
	assert.Equal(t, own.Reference, listed[0].Reference)
	assert.Equal(t, heard[0].ID, listed[1].ID)

	_, err = s.sim.FinishTransfer(thePayment)
	require.NoError(t, err)
	polled := s.readOne(t, gateway.Query{Kind: operation.Refund, Reference: "unseen", KnownIDs: []string{heard[0].ID}, Target: own.Target})
	assert.Equal(t, operation.Succeeded, polled.Status)
	assert.WithinDuration(t, time.Now(), polled.PaidAt, time.Minute)
}

func TestAChargebackIsALostDisputeAndNotARefund(t *testing.T) {
	for asked, want := range map[int64]int64{0: 70000, 20000: 20000} {
		s := simulate(t)
		own := s.partlyRefunded(t)
		_, err := s.sim.DisputePart(thePayment, simulator.PartOptions{Amount: asked})
		require.NoError(t, err)

		read := s.readOne(t, query(nil, nil))
		assert.True(t, read.Disputed)
		assert.Len(t, read.Returns.Refunds, 1)
		require.Len(t, read.Returns.Disputes, 1)
		dispute := read.Returns.Disputes[0]
		assert.Equal(t, own.Target.ID, dispute.ID)
		assert.Equal(t, operation.DisputeLost, dispute.Status)
		assert.Equal(t, money.Major(want, idr), dispute.Amount)
		heard := s.nextReturns(t)
		assert.Empty(t, heard.Refunds)
		assert.Equal(t, read.Returns.Disputes, heard.Disputes)

		own.Reference, own.Key = "second", "second"
		assert.Equal(t, operation.PaymentEnded, s.Send(t.Context(), own).Code)
		_, err = s.sim.WinDispute(thePayment)
		require.NoError(t, err)
		own.Key = "third"
		assert.Equal(t, operation.Acknowledged, s.Send(t.Context(), own).Outcome)
	}
}

func TestReturnsAreGivenOnlyWhenTheStatusShowsThemClearly(t *testing.T) {
	entry := func(rupiah int, key string) string {
		return fmt.Sprintf(`{"refund_chargeback_id":%d,"refund_amount":"%d.00","refund_key":%q}`, rupiah, rupiah, key)
	}
	status := func(name string, entries ...string) string {
		return `"transaction_status":"` + name + `","refunds":[` + strings.Join(entries, ",") + `]`
	}
	for fields, want := range map[string]string{
		status("partial_refund", entry(5000, "")):                       "refund 5000",
		status("chargeback"):                                            "dispute 75000",
		status("chargeback", entry(5000, "")):                           "refund 5000 dispute 70000",
		status("chargeback", entry(75000, "")):                          "dispute 75000",
		status("partial_chargeback", entry(5000, "a"), entry(9000, "")): "refund 5000 dispute 9000",
		status("pending"):                                               "unknown",
		status("refund"):                                                "unknown",
		status("refund", `{"refund_chargeback_id":1}`):                  "unknown",
		status("chargeback") + `,"refund_amount":"5000.00"`:             "unknown",
		status("chargeback", entry(75000, "a")):                         "unknown",
		status("partial_chargeback"):                                    "unknown",
		status("partial_chargeback", entry(5000, "a")):                  "unknown",
		status("partial_chargeback", entry(5000, ""), entry(9000, "")):  "unknown",
	} {
		r, err := wire.Decode[report]([]byte(ours(fields)))
		require.NoError(t, err)
		got := []string{"unknown"}
		if returns := r.returns(r.baseTransaction(true, strings.TrimSpace)); returns != nil {
			got = nil
			for _, refund := range returns.Refunds {
				got = append(got, fmt.Sprint("refund ", refund.Amount.Minor/100))
			}
			for _, dispute := range returns.Disputes {
				got = append(got, fmt.Sprint("dispute ", dispute.Amount.Minor/100))
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), fields)
	}
}

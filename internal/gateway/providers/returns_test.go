package providers

import (
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// paidCard is a card payment that has settled, and of which half is about to go back.
type paidCard struct {
	*flow
	simTarget simulator.Target
	// half and simHalf are the same amount, in Sekali's unit and in the simulator's.
	half    money.Money
	simHalf simulator.PartOptions
}

func newPaidCard(b *bench) paidCard {
	i := slices.IndexFunc(b.provider.Channels, func(c gateway.Channel) bool { return c.Name == string(operation.Card) })
	require.GreaterOrEqual(b.t, i, 0, "the provider takes cards")
	p := paidCard{flow: b.payment(b.provider.Channels[i]).begin().finish(operation.Succeeded)}
	p.simTarget = simulator.Target{Reference: p.query.Reference}
	_, _ = b.sim.Settle(p.simTarget) // Most payments have settled already.
	_, p.half = amounts(b.provider.Channels[i])
	p.simHalf.Amount = b.sim.Transactions(simulator.Filter{})[0].Amount / 2
	return p
}

// evidence joins what a read and the signed callbacks say has gone back.
func (p paidCard) evidence() (all operation.Returns) {
	query := p.query
	query.WantReturns = true
	reports, err := p.adapter.Read(p.t.Context(), query)
	if !errors.Is(err, gateway.ErrNoStatusCall) {
		require.NoError(p.t, err)
	}
	for _, callback := range p.heard() {
		if callback.Signed {
			reports = append(reports, callback.Report)
		}
	}
	for _, report := range reports {
		require.NotEqual(p.t, operation.Reversed, report.Status, "the payment stays paid")
		if report.Returns != nil {
			all.Refunds = append(all.Refunds, report.Returns.Refunds...)
			all.Disputes = append(all.Disputes, report.Returns.Disputes...)
		}
	}
	return all
}

// awaitNews waits for a callback about the payment whose Returns pass the test.
func (p paidCard) awaitNews(passes func(operation.Returns) bool) {
	p.until("a callback about the payment", func() bool {
		return slices.ContainsFunc(p.heard(), func(c gateway.Callback) bool {
			return c.Reference == p.query.Reference && c.Report.ID == p.known.ID && c.Report.Returns != nil && passes(*c.Report.Returns)
		})
	})
}

func dashboardRefundIsReported(b *bench) {
	p := newPaidCard(b)
	require.Zero(b.t, p.evidence())
	_, err := b.sim.RefundInDashboard(p.simTarget, p.simHalf)
	require.NoError(b.t, err)
	b.advance(time.Minute)
	var evidence operation.Returns
	b.until("the refund", func() bool {
		evidence = p.evidence()
		return slices.ContainsFunc(evidence.Refunds, func(r operation.RefundReport) bool { return r.Status == operation.Succeeded })
	})
	id := evidence.Refunds[0].ID
	for _, refund := range evidence.Refunds {
		assert.Equal(b.t, id, refund.ID, "one refund has one ID")
		assert.Equal(b.t, p.half, refund.Amount)
		assert.False(b.t, gateway.IsOwnRefund(refund.Reference))
	}
	assert.Empty(b.t, evidence.Disputes)
	p.awaitNews(func(news operation.Returns) bool { return len(news.Refunds) == 1 && news.Refunds[0].ID == id })

	// Sekali polls such a refund by its ID, under a reference that the gateway has never seen.
	polled := p.then(operation.Refund, p.half)
	polled.query.KnownIDs = []string{id}
	if polled.read() {
		assert.Equal(b.t, id, polled.known.ID)
		assert.Equal(b.t, operation.Succeeded, polled.known.Status)
	}
}

// awaitDispute waits until the report with the highest stage passes the test.
func (p paidCard) awaitDispute(what string, passes func(operation.DisputeReport) bool) (latest operation.DisputeReport) {
	p.until(what, func() bool {
		evidence := p.evidence()
		require.Empty(p.t, evidence.Refunds, "a dispute's money is not also a refund")
		for _, report := range evidence.Disputes {
			require.Equal(p.t, evidence.Disputes[0].ID, report.ID, "one dispute has one ID")
			if latest.ID == "" || report.Stage > latest.Stage {
				latest = report
			}
		}
		return latest.ID != "" && passes(latest)
	})
	assert.Equal(p.t, p.half, latest.Amount)
	return latest
}

func disputeIsReported(b *bench, result operation.DisputeStatus) {
	p := newPaidCard(b)
	_, err := b.sim.DisputePart(p.simTarget, p.simHalf)
	require.NoError(b.t, err)
	opened := p.awaitDispute("the dispute", func(d operation.DisputeReport) bool { return d.Status != operation.DisputeWon && !d.NothingTaken })
	p.awaitNews(func(news operation.Returns) bool { return len(news.Disputes) == 1 && news.Disputes[0].ID == opened.ID })

	decide := b.sim.LoseDispute
	if result == operation.DisputeWon {
		decide = b.sim.WinDispute
	}
	_, err = decide(p.simTarget)
	require.NoError(b.t, err)
	// A gateway that shows no open dispute reports a chargeback as lost at once, and has no later result.
	if opened.Status == operation.DisputeOpen {
		decided := p.awaitDispute("the result", func(d operation.DisputeReport) bool { return d.Status == result })
		assert.Equal(b.t, opened.ID, decided.ID)
	}
	if result == operation.DisputeWon {
		refund := p.then(operation.Refund, p.half)
		refund.send(refund.first)
		refund.finish(operation.Succeeded)
	}
}

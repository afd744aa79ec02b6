package bench

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// roundLength is short, so that the machine's speed changes little between neighbouring rounds.
const roundLength = 2 * time.Second

// warmUp also makes the first shop and finds the peak rate, which the parts use.
func (b *bench) warmUp(ctx context.Context) error {
	b.Progress("Warming up")
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	b.measureIdle(5)
	warm, err := b.alternate(ctx, 2, clients, roundLength, b.cards("", s))
	if err == nil {
		b.peak = warm[0].rounds[1].PerSecond
	}
	return err
}

func (b *bench) headline(ctx context.Context) error {
	const rounds = 12
	s, report := b.shops[0], &b.report
	sekali, textbook, ceiling := b.cards("sekali", s), b.textbook("textbook", s), b.ceiling()
	transfer, err := b.transfers(ctx)
	if err != nil {
		return err
	}
	textbookTransfer, err := b.textbookTransfers(ctx)
	if err != nil {
		return err
	}
	if _, err := b.alternate(ctx, 1, clients, roundLength/2, textbook, ceiling, transfer, textbookTransfer); err != nil {
		return err
	}

	b.Progress("Measuring: throughput")
	busy, err := b.measure(ctx, rounds, clients, roundLength, sekali, textbook, ceiling, replaysAt(b.stack.API, s))
	if err != nil {
		return err
	}
	b.peak = busy[0].PerSecond
	report.ThroughputVsTextbook, report.Spreads.ThroughputVsTextbook = summarize(ratios(busy[0], busy[1], rate))
	report.ThroughputVsCeiling, report.Spreads.ThroughputVsCeiling = summarize(ratios(busy[0], busy[2], rate))
	report.ReplaysVsPayments, report.Spreads.ReplaysVsPayments = summarize(ratios(busy[3], busy[0], rate))
	// Other programs on the machine disturb processor time less than they disturb rates.
	b.foundOver("CPU of a textbook card, in Sekali's cards", ratios(busy[1], busy[0], cost))

	b.Progress("Measuring: latency")
	alone, err := b.measure(ctx, rounds, 1, roundLength/3, sekali, textbook)
	if err != nil {
		return err
	}
	report.LatencyVsTextbook, report.Spreads.LatencyVsTextbook = summarize(ratios(alone[0], alone[1], latency))

	b.Progress("Measuring: transfers")
	paid, err := b.measure(ctx, rounds, clients, roundLength, transfer, textbookTransfer)
	if err != nil {
		return err
	}
	report.TransferVsTextbook, report.Spreads.TransferVsTextbook = summarize(ratios(paid[0], paid[1], rate))
	b.foundOver("CPU of a textbook transfer, in Sekali's transfers", ratios(paid[1], paid[0], cost))
	return nil
}

package bench

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// Report is a run's results. Each headline figure is the median of the ratios between neighbouring rounds.
type Report struct {
	ThroughputVsTextbook float64 `json:"throughput_vs_textbook,omitzero"`
	ThroughputVsCeiling  float64 `json:"throughput_vs_ceiling,omitzero"`
	LatencyVsTextbook    float64 `json:"latency_vs_textbook,omitzero"`
	ReplaysVsPayments    float64 `json:"replays_vs_payments,omitzero"`
	TransferVsTextbook   float64 `json:"transfer_vs_textbook,omitzero"`
	Spreads              struct {
		ThroughputVsTextbook Spread `json:"throughput_vs_textbook"`
		ThroughputVsCeiling  Spread `json:"throughput_vs_ceiling"`
		LatencyVsTextbook    Spread `json:"latency_vs_textbook"`
		ReplaysVsPayments    Spread `json:"replays_vs_payments"`
		TransferVsTextbook   Spread `json:"transfer_vs_textbook"`
	} `json:"spreads,omitzero"`
	// Jobs holds every measured job, and Findings the figures that are not a rate of work.
	Jobs     []Figures `json:"jobs"`
	Findings []Finding `json:"findings,omitempty"`
}

// Headline lists the headline figures that were measured.
func (r Report) Headline() []Finding {
	return slices.DeleteFunc([]Finding{
		{"throughput against the textbook service", r.ThroughputVsTextbook, r.Spreads.ThroughputVsTextbook},
		{"throughput against the ceiling", r.ThroughputVsCeiling, r.Spreads.ThroughputVsCeiling},
		{"latency against the textbook service", r.LatencyVsTextbook, r.Spreads.LatencyVsTextbook},
		{"replays against new payments", r.ReplaysVsPayments, r.Spreads.ReplaysVsPayments},
		{"paid transfers against the textbook service", r.TransferVsTextbook, r.Spreads.TransferVsTextbook},
	}, func(f Finding) bool { return f.Spread.Rounds == 0 })
}

// Finding is one named number. It has a spread if it is a median over rounds.
type Finding struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Spread Spread  `json:"spread,omitzero"`
}

// Spread says how far a figure's rounds were apart.
type Spread struct {
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	Rounds  int     `json:"rounds"`
}

// Figures describes one job at one number of clients. Costs are for each job done.
type Figures struct {
	Name          string  `json:"name"`
	Clients       int     `json:"clients"`
	Done          int     `json:"done"`
	PerSecond     float64 `json:"per_second"`
	MedianMS      float64 `json:"median_ms"`
	P99MS         float64 `json:"p99_ms"`
	CPUMS         CPU     `json:"cpu_ms"`
	Commits       float64 `json:"commits"`
	Bytes         float64 `json:"stored_bytes"`
	TemporalBytes float64 `json:"temporal_stored_bytes"`

	// rounds has the same figures for each round.
	rounds []Figures
}

// sample is what one round of a job measured, or the sum of several.
type sample struct {
	latencies []time.Duration
	elapsed   time.Duration
	cpu       CPU
	written   devstack.Usage
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (s *sample) figures() Figures {
	if len(s.latencies) == 0 {
		return Figures{}
	}
	slices.Sort(s.latencies)
	n := float64(len(s.latencies))
	return Figures{
		Done: len(s.latencies), PerSecond: n / s.elapsed.Seconds(),
		MedianMS: milliseconds(s.latencies[len(s.latencies)/2]), P99MS: milliseconds(s.latencies[len(s.latencies)*99/100]),
		CPUMS: s.cpu.times(1 / n), Commits: float64(s.written.Commits) / n,
		Bytes: float64(s.written.Bytes) / n, TemporalBytes: float64(s.written.TemporalBytes) / n,
	}
}

func figuresOf(samples []sample) Figures {
	var sum sample
	var rounds []Figures
	for _, s := range samples {
		rounds = append(rounds, s.figures())
		sum.latencies, sum.elapsed, sum.cpu = append(sum.latencies, s.latencies...), sum.elapsed+s.elapsed, sum.cpu.plus(s.cpu)
		sum.written.Commits += s.written.Commits
		sum.written.Bytes += s.written.Bytes
		sum.written.TemporalBytes += s.written.TemporalBytes
	}
	figures := sum.figures()
	figures.rounds = rounds
	return figures
}

func rate(f Figures) float64    { return f.PerSecond }
func latency(f Figures) float64 { return f.MedianMS }
func cost(f Figures) float64    { return f.CPUMS.total() }

// ratios divides one figure of two jobs that took turns, round by round. It is empty if the figure cannot be measured here.
func ratios(job, yardstick Figures, figure func(Figures) float64) (each []float64) {
	for i, round := range job.rounds {
		if divisor := figure(yardstick.rounds[i]); divisor > 0 {
			each = append(each, figure(round)/divisor)
		}
	}
	return each
}

// summarize uses the median, so that one round with a checkpoint or a vacuum in it does not move the result.
func summarize(rounds []float64) (median float64, spread Spread) {
	n := len(rounds)
	if n == 0 {
		return 0, spread
	}
	sorted := slices.Sorted(slices.Values(rounds))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2, Spread{Lowest: sorted[0], Highest: sorted[n-1], Rounds: n}
}

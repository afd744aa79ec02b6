package bench

import (
	"cmp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// CPU is processor time in milliseconds, by process.
type CPU struct {
	Service  float64 `json:"service"`
	Temporal float64 `json:"temporal"`
	Postgres float64 `json:"postgres"`
	// Harness is the clients and the simulator.
	Harness float64 `json:"harness"`
}

func (c CPU) total() float64 { return c.Service + c.Temporal + c.Postgres + c.Harness }

func (c CPU) plus(d CPU) CPU {
	return CPU{c.Service + d.Service, c.Temporal + d.Temporal, c.Postgres + d.Postgres, c.Harness + d.Harness}
}

func (c CPU) times(n float64) CPU {
	return CPU{c.Service * n, c.Temporal * n, c.Postgres * n, c.Harness * n}
}

// meter measures processor time from its start.
type meter struct {
	stack       *devstack.Stack
	server      *devstack.Process
	began       time.Time
	start, idle CPU
}

func (b *bench) startMeter(server *devstack.Process) meter {
	m := meter{stack: b.stack, server: server, idle: b.idle}
	if server != b.stack.API {
		m.idle.Service = b.idleBaseline
	}
	m.start = m.read()
	m.began = time.Now()
	return m
}

func (m meter) read() CPU {
	return CPU{
		Postgres: milliseconds(m.stack.Postgres.CPU()), Temporal: milliseconds(m.stack.Temporal.CPUAlone()),
		Service: milliseconds(m.server.CPUAlone()), Harness: milliseconds(devstack.OwnCPU()),
	}.plus(m.start.times(-1))
}

// aboveIdle leaves out what the processes use anyway. Otherwise a job would seem to cost more in a round with few jobs or a long wait.
func (m meter) aboveIdle() CPU {
	return m.read().plus(m.idle.times(-time.Since(m.began).Seconds()))
}

// measureIdle takes the median of some seconds, so that a sweep or a vacuum does not count as idle time.
func (b *bench) measureIdle(seconds int) {
	each, began, baseline := make([]CPU, seconds), time.Now(), b.baseline.CPUAlone()
	for i := range each {
		meter := b.startMeter(b.stack.API)
		time.Sleep(time.Second)
		each[i] = meter.read().times(1 / time.Since(meter.began).Seconds())
		each[i].Harness = 0 // It has done nothing but measure.
	}
	slices.SortFunc(each, func(c, d CPU) int { return cmp.Compare(c.total(), d.total()) })
	b.idle, b.idleBaseline = each[seconds/2], milliseconds(b.baseline.CPUAlone()-baseline)/time.Since(began).Seconds()
}

package simulation

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// maxSkew is how wrong each clock may be. Sekali requires that its hosts agree within a few seconds.
const maxSkew = 2500 * time.Millisecond

// troubles is the state of an order's faults.
type troubles struct {
	// taken lists the faults that were drawn, and counts has those that took effect.
	taken, leftOut []faultID
	counts         map[string]int
	calm           bool
	// intensity is the percentage of the common faults that this order gets.
	intensity int

	armed []armedFault
	// repeats is how many of the next activities run twice.
	repeats int

	databaseService, temporalService service
	// refusingUntil has the gateway hosts that refuse connections, and stoppedUntil is when Sekali's processes may start again.
	refusingUntil map[string]time.Duration
	stoppedUntil  time.Duration
	// lastOutageEnd is when everything works again.
	lastOutageEnd time.Duration
}

// intensities lets most orders get far with a few faults, and gives some orders many faults at once.
var intensities = []plan.Option[int]{{10, 100}, {20, 48}, {70, 12}}

// faultID names one draw of a fault, such as the third crash that the order could have.
type faultID struct {
	name string
	roll int
}

// take decides whether a fault happens, and returns dice for its details.
func (w *world) take(name string, percent int) (plan.Dice, bool) {
	d := w.roll(name)
	id := faultID{name, w.rolls[name]}
	if w.calm || !d.Percent(percent) || slices.Contains(w.leftOut, id) {
		return d, false
	}
	w.taken = append(w.taken, id)
	return d, true
}

// happens is take for a fault that takes effect at once.
func (w *world) happens(name string, percent int) bool {
	_, taken := w.take(name, percent)
	if taken {
		w.count(name)
	}
	return taken
}

func (w *world) count(name string) {
	w.counts[name]++
	w.tell("FAULT %s", name)
}

// A stepFault strikes between two steps of Sekali. A step is the start or the end of a call to the database, Temporal or a gateway.
type stepFault struct {
	name   string
	strike func(*world, plan.Dice)
}

type armedFault struct {
	stepFault
	dice      plan.Dice
	stepsLeft int
}

// stepsAhead covers the steps from a request to its answer, and the first of those that follow a timeout.
const stepsAhead = 50

// arm draws faults for the steps that follow something that the shop, the payer or an operator does.
func (w *world) arm() {
	for range 3 {
		if d, taken := w.take("step", w.intensity/4); taken {
			w.armed = append(w.armed, armedFault{d.Pick(stepFaults), d, d.IntN(d.OneOf(stepsAhead/2, stepsAhead, 2*stepsAhead))})
		}
	}
}

// step lets other tasks run, after striking with the faults that are due.
func (w *world) step() {
	for i := 0; i < len(w.armed) && w.current.host != nil; i++ {
		if w.armed[i].stepsLeft--; w.armed[i].stepsLeft < 0 {
			fault := w.armed[i]
			w.armed = slices.Delete(w.armed, i, i+1)
			w.count(fault.name)
			fault.strike(w, fault.dice)
			break
		}
	}
	w.Sleep(w.Random(serviceLatency))
}

func (w *world) takeRepeat() bool {
	if w.repeats == 0 {
		return false
	}
	w.repeats--
	return true
}

// addGatewayFaults scripts what the gateway does to the operation with this ID.
func (w *world) addGatewayFaults(id string, route plan.Route, calls ...simulator.Call) {
	faults := plan.Faults(w.roll("gateway faults"), route, calls...)
	faults = slices.DeleteFunc(faults, func(f simulator.Fault) bool {
		_, taken := w.take(string(f.Kind), w.intensity)
		// Adyen has no status call, so it must repeat a callback until Sekali has it.
		return !taken || f.Kind == simulator.CallbackNever && route.Gateway.Refunds.Unreadable
	})
	for i, f := range faults {
		if f.Kind == simulator.CallbackLate {
			faults[i].Delay = w.roll("callback delay").Pick(lengths).draw(w.jitter)
			w.lastsFor(faults[i].Delay)
		}
	}
	must(0, plan.AddFaults(w.gateways, id, faults))
}

// stopFaults returns when the last outage has ended.
func (w *world) stopFaults() {
	w.calm, w.armed = true, nil
	w.Sleep(w.lastOutageEnd - w.elapsed)
	w.gateways.ClearFaults(simulator.Filter{})
	w.tell("Faults stop")
	for _, t := range w.gateways.Transactions(simulator.Filter{}) {
		for err := error(nil); err == nil; {
			_, err = w.gateways.FinishTransfer(simulator.Target{TransactionID: t.ID}) // It fails when no transfer is stalled any more.
		}
	}
}

// faultCounts adds the failovers, and the simulator's faults that were aimed at an operation. Its other faults belong to an outage, which counts once.
func (w *world) faultCounts() map[string]int {
	for _, fault := range w.gateways.Faults(simulator.Filter{}) {
		if fault.Reference != "" && fault.Applied > 0 {
			w.counts[string(fault.Kind)] += fault.Applied
		}
	}
	for _, r := range w.database.rows {
		if r.Current().Account != r.Attempts[0].Account {
			w.counts["failover"]++
		}
	}
	return w.counts
}

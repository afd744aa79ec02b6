package simulation

import (
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

var stepFaults = []plan.Option[stepFault]{
	{16, stepFault{"crash", crash}},
	{7, stepFault{"process_frozen", freeze}},
	{6, stepFault{"clock_skewed", func(w *world, d plan.Dice) { w.currentProcess().skew = d.Between(-maxSkew, maxSkew) }}},
	{10, stepFault{"activity_run_twice", func(w *world, _ plan.Dice) { w.repeats += 2 }}},
	{3, stepFault{"workflow_terminated", func(w *world, _ plan.Dice) { w.temporal.terminateAll() }}},
	{4, stepFault{"query_lost", func(w *world, d plan.Dice) { w.databaseService.spoil(callLost, d) }}},
	{6, stepFault{"query_reply_lost", func(w *world, d plan.Dice) { w.databaseService.spoil(replyLost, d) }}},
	{6, stepFault{"query_late", func(w *world, d plan.Dice) { w.databaseService.spoil(callLate, d) }}},
	{5, stepFault{"temporal_call_lost", func(w *world, d plan.Dice) { w.temporalService.spoil(callLost, d) }}},
	{2, stepFault{"temporal_reply_lost", func(w *world, d plan.Dice) { w.temporalService.spoil(replyLost, d) }}},
	{2, stepFault{"temporal_call_late", func(w *world, d plan.Dice) { w.temporalService.spoil(callLate, d) }}},
	{3, stepFault{"database_outage", func(w *world, d plan.Dice) { w.takeDown(&w.databaseService, d) }}},
	{3, stepFault{"temporal_outage", func(w *world, d plan.Dice) { w.takeDown(&w.temporalService, d) }}},
	{3, stepFault{"sekali_outage", func(w *world, d plan.Dice) { w.stopSekali(w.outageLength(d)) }}},
	{4, stepFault{"key_expiring", stopUntilKeyExpires}},
	{5, stepFault{"connections_refused", refuseConnections}},
	{3, stepFault{"credentials_refused", refuseCredentials}},
	{6, stepFault{"gateway_outage", failEveryCall}},
	{4, stepFault{"sends_throttled", func(w *world, d plan.Dice) { w.throttleSends(w.outageLength(d)) }}},
	{3, stepFault{"status_outage", failEveryRead}},
	{3, stepFault{"status_lagging", lagEveryRead}},
}

// length is a range of lengths of time.
type length struct{ least, most time.Duration }

func (l length) draw(d plan.Dice) time.Duration { return d.Between(l.least, l.most) }

var lengths = []plan.Option[length]{
	{40, length{time.Second, time.Minute}},
	{35, length{time.Minute, 30 * time.Minute}},
	{15, length{30 * time.Minute, day}},
	{10, length{day, 3 * day}},
}

func (w *world) outageLength(d plan.Dice) time.Duration {
	lasts := d.Pick(lengths).draw(d)
	if lasts >= day {
		w.count("outage_of_days")
	}
	w.tell("It lasts %s", lasts.Round(time.Second))
	w.lastsFor(lasts)
	return lasts
}

func (w *world) lastsFor(d time.Duration) { w.lastOutageEnd = max(w.lastOutageEnd, w.elapsed+d) }

func (w *world) takeDown(s *service, d plan.Dice) {
	s.downUntil = max(s.downUntil, w.elapsed+w.outageLength(d))
}

func crash(w *world, d plan.Dice) { w.restart(w.currentProcess(), d.Between(time.Second, time.Minute)) }

func (w *world) restart(p *process, after time.Duration) {
	w.crash(&p.host)
	w.lastsFor(after)
	w.After(after, func() {
		for w.elapsed < w.stoppedUntil {
			w.Sleep(w.stoppedUntil - w.elapsed)
		}
		for i := range w.processes {
			if w.processes[i] == p {
				w.processes[i] = newProcess(w)
			}
		}
	})
}

func freeze(w *world, d plan.Dice) { w.currentProcess().frozenUntil = w.elapsed + w.outageLength(d) }

func (w *world) stopSekali(lasts time.Duration) {
	w.stoppedUntil = max(w.stoppedUntil, w.elapsed+lasts)
	for _, p := range w.processes {
		w.restart(p, lasts)
	}
}

// stopUntilKeyExpires brings Sekali back just before or just after the gateway forgets the key of the latest request.
func stopUntilKeyExpires(w *world, d plan.Dice) {
	window := min(max(w.shop.latestGuard().KeyWindow, 5*time.Minute), day)
	w.stopSekali(window + d.Between(-2*time.Minute, 30*time.Second))
}

func refuseConnections(w *world, d plan.Dice) {
	end := w.elapsed + w.outageLength(d)
	for _, host := range d.OneOf([]string{firstHost}, []string{firstHost, spareHost}) {
		w.refusingUntil[host] = max(w.refusingUntil[host], end)
	}
}

func refuseCredentials(w *world, d plan.Dice) {
	set := func(revoked bool) {
		for _, a := range w.shop.accounts {
			must(0, w.gateways.SetCredential(simulator.Credential{Key: a.key, Revoked: revoked && a.host == firstHost}))
		}
	}
	set(true)
	w.After(w.outageLength(d), func() { set(false) })
}

func failEveryCall(w *world, d plan.Dice) {
	kind := d.OneOf(simulator.ErrorBefore, simulator.ErrorAfter, simulator.LoseRequest, simulator.LoseReply, simulator.RateLimit)
	w.gatewayOutage(simulator.Fault{Kind: kind, Call: simulator.CallAny}, w.outageLength(d))
}

func (w *world) throttleSends(lasts time.Duration) {
	for _, call := range []simulator.Call{simulator.CallCharge, simulator.CallRefund, simulator.CallPayout} {
		w.gatewayOutage(simulator.Fault{Kind: simulator.RateLimit, Call: call}, lasts)
	}
}

func failEveryRead(w *world, d plan.Dice) {
	w.gatewayOutage(simulator.Fault{Kind: simulator.StatusError, Code: http.StatusServiceUnavailable}, w.outageLength(d))
}

// longestLag is below the 10 minutes for which Sekali lets a status lag behind its callback.
const longestLag = 9 * time.Minute

func lagEveryRead(w *world, d plan.Dice) {
	w.gatewayOutage(simulator.Fault{Kind: d.OneOf(simulator.StatusNotFound, simulator.StatusStale)}, d.Between(time.Second, longestLag))
}

func (w *world) gatewayOutage(fault simulator.Fault, lasts time.Duration) {
	fault.Times = simulator.Always
	id := must(w.gateways.AddFault(fault))
	w.tell("The gateways have %s", fault.Kind)
	w.lastsFor(lasts)
	w.After(lasts, func() { must(0, w.gateways.RemoveFault(id)) })
}

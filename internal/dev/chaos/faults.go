package chaos

import (
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	// untilReleased holds a request until the end of the run.
	untilReleased = time.Hour
	// strandingPercent of the faults that would leave an outcome unknowable are
	// kept, so that reviews stay under 1%.
	strandingPercent = 12
)

var (
	requestFaults = []simulator.FaultKind{
		simulator.LoseRequest, simulator.LoseReply, simulator.ResetBefore, simulator.ResetAfter,
		simulator.ProcessLate, simulator.ProcessLate, simulator.ProcessSlowly, simulator.SlowReply,
		simulator.ErrorBefore, simulator.ErrorAfter, simulator.HTMLReply, simulator.GarbledReply, simulator.RateLimit,
	}
	statusFaults = []simulator.FaultKind{
		simulator.StatusNotFound, simulator.StatusStale, simulator.StatusError, simulator.IDAsReference,
	}
	callbackFaults = []simulator.FaultKind{
		simulator.CallbackEarly, simulator.CallbackLate, simulator.CallbackRepeated, simulator.CallbackReordered, simulator.CallbackNever,
	}
)

// route is where an operation goes, which decides what a fault does to it.
type route struct {
	gateway *gateway
	guard   check.Guard
	// inert says that what the request makes moves no money by itself.
	inert bool
}

// unguarded reports whether a repeat of the request would move money again.
func (r route) unguarded() bool {
	return !r.inert && r.guard.KeyWindow == 0 && !r.guard.UniqueReference && !r.guard.State
}

// strands reports whether nothing within Sekali's reach can tell the outcome after a fault.
func (r route) strands(f simulator.Fault) bool {
	switch {
	case f.Kind == simulator.CallbackNever:
		return r.guard.Unreadable
	case f.Call == simulator.CallStatus || f.Call == simulator.CallExpire:
		return false
	case r.unguarded():
		return f.Delay == untilReleased || slices.Contains([]simulator.FaultKind{simulator.LoseRequest, simulator.ResetBefore, simulator.ErrorBefore}, f.Kind)
	default:
		return r.gateway.replays500 && f.Kind == simulator.ErrorBefore && f.Code == http.StatusInternalServerError
	}
}

// planFaults scripts what the gateway does to one operation, which makes one of the calls.
func planFaults(d dice, r route, calls ...simulator.Call) []simulator.Fault {
	var faults []simulator.Fault
	for _, call := range calls {
		if d.percent(45) {
			faults = append(faults, requestFault(d, r, call))
			if d.percent(20) {
				faults = append(faults, requestFault(d, r, call)) // meets the resend
			}
		}
	}
	if d.percent(30) {
		faults = append(faults, simulator.Fault{Kind: d.oneOf(statusFaults...), For: d.between(time.Millisecond, 3*time.Second)})
	}
	if d.percent(10) {
		faults = append(faults, requestFault(d, r, d.oneOf(simulator.CallStatus, simulator.CallExpire)))
	}
	if d.percent(50) {
		faults = append(faults, simulator.Fault{Kind: d.oneOf(callbackFaults...), Times: 1 + d.IntN(2)})
	}
	if calls[0] == simulator.CallCharge && d.percent(10) {
		faults = append(faults, simulator.Fault{Kind: simulator.CustomerFee})
	}
	return slices.DeleteFunc(faults, func(f simulator.Fault) bool { return r.strands(f) && !d.percent(strandingPercent) })
}

func requestFault(d dice, r route, call simulator.Call) simulator.Fault {
	f := simulator.Fault{Kind: d.oneOf(requestFaults...), Call: call}
	// An inert request that lands at the end sends no callback, and the read that finds it is minutes away.
	holdable := !r.inert && (call == simulator.CallCharge || call == simulator.CallRefund || call == simulator.CallPayout)
	switch {
	case f.Kind == simulator.ProcessLate && holdable && d.percent(40):
		f.Delay = untilReleased
	case slices.Contains([]simulator.FaultKind{simulator.ProcessLate, simulator.ProcessSlowly, simulator.SlowReply}, f.Kind):
		f.Delay = d.between(gatewayTimeout/2, 4*gatewayTimeout)
	case slices.Contains([]simulator.FaultKind{simulator.ErrorBefore, simulator.ErrorAfter, simulator.HTMLReply}, f.Kind):
		f.Code = d.oneOf(http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
		// A 500 that the key keeps is tried on charges alone.
		if (!r.gateway.replays500 || call == simulator.CallCharge) && d.percent(25) {
			f.Code = http.StatusInternalServerError
		}
		f.InBody = d.percent(30)
	}
	return f
}

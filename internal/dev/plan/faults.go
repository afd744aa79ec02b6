package plan

import (
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	// UntilReleased holds a request until the end of the fault test. In the simulation, the request lands after this time.
	UntilReleased = time.Hour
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

// Route is where an operation goes, which decides what a fault does to it.
type Route struct {
	Gateway *Gateway
	Guard   check.Guard
	// Inert says that what the request makes moves no money by itself.
	Inert bool
	// Timeout is how long Sekali waits for the gateway.
	Timeout time.Duration
}

// Unguarded reports whether a repeat of the request would move money again.
func (r Route) Unguarded() bool {
	return !r.Inert && r.Guard.KeyWindow == 0 && !r.Guard.UniqueReference && !r.Guard.State
}

// Strands reports whether nothing within Sekali's reach can tell the outcome after a fault.
func (r Route) Strands(f simulator.Fault) bool {
	switch {
	case f.Kind == simulator.CallbackNever:
		return r.Guard.Unreadable
	case f.Call == simulator.CallStatus || f.Call == simulator.CallExpire:
		return false
	case r.Unguarded():
		return f.Delay == UntilReleased || slices.Contains([]simulator.FaultKind{simulator.LoseRequest, simulator.ResetBefore, simulator.ErrorBefore}, f.Kind)
	default:
		return r.Gateway.Replays500 && f.Kind == simulator.ErrorBefore && f.Code == http.StatusInternalServerError
	}
}

// Faults scripts what the gateway does to one operation, which makes one of the calls.
func Faults(d Dice, r Route, calls ...simulator.Call) []simulator.Fault {
	var faults []simulator.Fault
	for _, call := range calls {
		if d.Percent(45) {
			faults = append(faults, requestFault(d, r, call))
			if d.Percent(20) {
				faults = append(faults, requestFault(d, r, call)) // meets the resend
			}
		}
	}
	if d.Percent(30) {
		faults = append(faults, simulator.Fault{Kind: d.OneOf(statusFaults...), For: d.Between(time.Millisecond, 3*time.Second)})
	}
	if d.Percent(10) {
		faults = append(faults, requestFault(d, r, d.OneOf(simulator.CallStatus, simulator.CallExpire)))
	}
	if d.Percent(50) {
		faults = append(faults, simulator.Fault{Kind: d.OneOf(callbackFaults...), Times: 1 + d.IntN(2)})
	}
	if calls[0] == simulator.CallCharge && d.Percent(10) {
		faults = append(faults, simulator.Fault{Kind: simulator.CustomerFee})
	}
	return slices.DeleteFunc(faults, func(f simulator.Fault) bool { return r.Strands(f) && !d.Percent(strandingPercent) })
}

func requestFault(d Dice, r Route, call simulator.Call) simulator.Fault {
	f := simulator.Fault{Kind: d.OneOf(requestFaults...), Call: call}
	// An inert request that lands at the end sends no callback, and the read that finds it is minutes away.
	holdable := !r.Inert && (call == simulator.CallCharge || call == simulator.CallRefund || call == simulator.CallPayout)
	switch {
	case f.Kind == simulator.ProcessLate && holdable && d.Percent(40):
		f.Delay = UntilReleased
	case slices.Contains([]simulator.FaultKind{simulator.ProcessLate, simulator.ProcessSlowly, simulator.SlowReply}, f.Kind):
		f.Delay = d.Between(r.Timeout/2, 4*r.Timeout)
	case slices.Contains([]simulator.FaultKind{simulator.ErrorBefore, simulator.ErrorAfter, simulator.HTMLReply}, f.Kind):
		f.Code = d.OneOf(http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
		// A 500 that the key keeps is tried on charges alone.
		if (!r.Gateway.Replays500 || call == simulator.CallCharge) && d.Percent(25) {
			f.Code = http.StatusInternalServerError
		}
		f.InBody = d.Percent(30)
	}
	return f
}

// AddFaults scripts faults for the operation whose references start with the given text.
func AddFaults(sim *simulator.Simulator, reference string, faults []simulator.Fault) error {
	for _, fault := range faults {
		fault.Reference = reference
		if _, err := sim.AddFault(fault); err != nil {
			return err
		}
	}
	return nil
}

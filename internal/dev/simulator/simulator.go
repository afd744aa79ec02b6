// Package simulator is a payment gateway for tests and demos. It speaks each
// provider's wire protocol, traps included, misbehaves on request, and keeps
// its own ledger of the money that moved. See docs/simulator.md.
//
// It shares no types with the gateway adapters, or both could agree on the
// same mistake.
package simulator

import (
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/adyen"
	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/midtrans"
	"github.com/sekali/sekali/internal/dev/simulator/paypal"
	"github.com/sekali/sekali/internal/dev/simulator/stripe"
	"github.com/sekali/sekali/internal/dev/simulator/xendit"
)

// providers are served each under /<name>.
var providers = []engine.Provider{
	midtrans.Provider{},
	xendit.Provider{},
	stripe.Provider{},
	adyen.Provider{},
	paypal.Provider{},
}

const (
	// MidtransPath, added to the simulator's URL, is Midtrans's base URL.
	MidtransPath = "/" + midtrans.Name
	// MidtransKeyPrefix followed by anything is the server key of a merchant.
	MidtransKeyPrefix = midtrans.KeyPrefix
)

// Simulator is an http.Handler for the providers' APIs and the control API
// under /_sim/. The embedded engine offers the same controls as methods. Close
// it before its HTTP server, which would wait for requests that hang on purpose.
type Simulator struct {
	*engine.Engine
	mux *http.ServeMux
}

// New starts a simulator.
func New(options Options) (*Simulator, error) {
	e, err := engine.New(options, providers...)
	if err != nil {
		return nil, err
	}
	s := &Simulator{Engine: e, mux: http.NewServeMux()}
	for _, p := range providers {
		prefix := "/" + p.Name()
		s.mux.Handle(prefix+"/", http.StripPrefix(prefix, engine.Handler(e, p)))
	}
	s.routeControls()
	return s, nil
}

// ServeHTTP implements http.Handler.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

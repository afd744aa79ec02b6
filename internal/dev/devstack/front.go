package devstack

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Front is a second address of the simulator, at which a gateway can refuse
// connections while accounts at the first address still work.
type Front struct {
	stack *Stack
	port  int

	mu     sync.Mutex
	server *http.Server
}

// NewFront opens a front, which closes with the stack.
func (s *Stack) NewFront() (*Front, error) {
	port, err := s.claims.claimFree()
	if err != nil {
		return nil, err
	}
	f := &Front{stack: s, port: port}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onStop(func() error { return f.RefuseConnections(true) })
	return f, f.RefuseConnections(false)
}

// AddAccount is [Stack.AddAccount] for an account that is reached through the front.
func (f *Front) AddAccount(ctx context.Context, tenant Tenant, provider string, priority int) (Tenant, error) {
	s := f.stack
	throughFront := Stack{
		Dir: s.Dir, DatabaseURL: s.DatabaseURL, TemporalAddress: s.TemporalAddress, Namespace: s.Namespace, MasterKey: s.MasterKey,
		URL: s.URL, Simulator: s.Simulator, SimulatorURL: httpURL(f.port), opts: s.opts,
	}
	return throughFront.AddAccount(ctx, tenant, provider, priority)
}

// RefuseConnections closes the front's port and its idle connections, or opens
// the port again. Requests that have arrived are still answered.
func (f *Front) RefuseConnections(refuse bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.server != nil {
		over, cancel := context.WithCancel(context.Background())
		cancel()
		_ = f.server.Shutdown(over) // Its error says only that some requests still run.
		f.server = nil
	}
	if refuse {
		return nil
	}
	listener, err := net.Listen("tcp", Address(f.port))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: f.stack.Simulator}
	f.server = server
	go func() { _ = server.Serve(listener) }() // It returns when the port is closed.
	return nil
}

package devstack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// startSimulator serves the simulator from this process, so that a test can
// script it and read its ledger through method calls.
func (s *Stack) startSimulator(context.Context) error {
	sim, err := simulator.New(simulator.Options{StateFile: filepath.Join(s.Dir, simulatorFile)})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", Address(s.state.Ports.Simulator))
	if err != nil {
		return errors.Join(fmt.Errorf("start the simulator: %w", err), sim.Close())
	}
	server := &http.Server{Handler: sim}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	s.Simulator = sim
	s.onStop(func() error {
		// The server closes first, so that no answer goes out which the saved state lacks.
		err := errors.Join(server.Close(), sim.Close())
		if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
			return errors.Join(err, serveErr)
		}
		return err
	})
	return nil
}

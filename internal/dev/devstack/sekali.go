package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Sekali runs a sekali command against the stack and returns what it printed.
// The error of a failed command holds its standard error and wraps an
// [exec.ExitError].
func (s *Stack) Sekali(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, s.binary(sekaliBinary), args...)
	cmd.Env = slices.Concat(os.Environ(), s.Environ())
	stdout, err := output(cmd)
	if err != nil {
		return stdout, fmt.Errorf("sekali %s: %w", strings.Join(args, " "), err)
	}
	return stdout, nil
}

// Serve starts a `sekali serve` with extra NAME=value settings and arguments,
// and waits until it is ready. The stack's first one listens on [Stack.URL],
// where callbacks go; each later one gets a free port.
func (s *Stack) Serve(ctx context.Context, extraEnv []string, args ...string) (*Process, error) {
	port := s.state.Ports.API
	if s.apiPortTaken.Swap(true) {
		var err error
		if port, err = s.claims.claimFree(); err != nil {
			return nil, err
		}
	}
	return s.adoptServer(ctx, s.process(sekaliBinary, extraEnv, append([]string{"serve", "--listen", Address(port)}, args...)), port)
}

func (s *Stack) adoptServer(ctx context.Context, p *Process, port int) (*Process, error) {
	p.URL = httpURL(port)
	p.ready = answersOK(p.URL + "/readyz")
	return s.adopt(ctx, p)
}

// Worker starts a `sekali worker`. It does not wait: work queues until the worker polls.
func (s *Stack) Worker(ctx context.Context, extraEnv []string, args ...string) (*Process, error) {
	return s.adopt(ctx, s.process(sekaliBinary, extraEnv, append([]string{"worker"}, args...)))
}

func (s *Stack) process(binary string, extraEnv, args []string) *Process {
	env := slices.Concat(os.Environ(), s.Environ(), extraEnv)
	name := fmt.Sprintf("%s-%d", args[0], s.started.Add(1))
	return &Process{
		Name:    name,
		LogPath: s.logPath(name),
		launch: func(_ context.Context, log *os.File) (*child, error) {
			cmd := exec.Command(s.binary(binary), args...)
			cmd.Env = env
			return logTo(log, cmd, syscall.SIGKILL)
		},
		stopSignal: syscall.SIGTERM,
	}
}

// adopt starts p as a process that stops with the stack.
func (s *Stack) adopt(ctx context.Context, p *Process) (*Process, error) {
	s.mu.Lock()
	if s.stopped {
		s.mu.Unlock()
		return nil, errStopped
	}
	s.processes = append(s.processes, p)
	s.mu.Unlock()
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// retireAll stops processes side by side, since each may spend a while finishing its work.
func retireAll(processes []*Process) error {
	errs := make([]error, len(processes))
	var wg sync.WaitGroup
	for i, p := range processes {
		wg.Go(func() { errs[i] = p.retire() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// Package devstack runs all that Sekali needs on loopback, without containers:
// PostgreSQL, a Temporal server that stores in it, Temporal UI, the gateway
// simulator and sekali itself. It serves `sekali-dev` and the end-to-end tests.
package devstack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	sekaliBinary   = "sekali"
	devBinary      = "sekali-dev"
	temporalBinary = "sekali-temporal"
)

var errStopped = errors.New("the stack has stopped")

// Options configure a stack.
type Options struct {
	// Dir holds the data, keys and logs, and is created if need be. A stack
	// started on the same folder again carries on where the last one stopped.
	Dir string
	// BinDir holds the binaries that `make build` writes. The default is the
	// folder of the running executable.
	BinDir string
	// FreePorts picks unused ports instead of the default ones. They are kept
	// across restarts while they stay free.
	FreePorts bool
	// NoServe leaves out `sekali serve`.
	NoServe bool
	// Bare runs no sekali command at all: no migration, demo tenant or serve.
	Bare bool
	// Env holds extra NAME=value settings for every sekali process.
	Env []string
}

// Stack is a running stack. Its fields do not change after [Start].
type Stack struct {
	// Dir is the absolute form of [Options.Dir].
	Dir string

	DatabaseURL     string
	TemporalAddress string
	Namespace       string
	MasterKey       string
	// URL is the API's address, and where the simulator sends callbacks.
	URL          string
	UIURL        string
	SimulatorURL string
	// ConsoleURL holds the password. It is empty when API is nil.
	ConsoleURL string

	// Tenant is the demo tenant; TenantID and APIKey are shorthand for its fields.
	Tenant   Tenant
	TenantID string
	APIKey   string

	Simulator *simulator.Simulator
	Postgres  *Process
	// Temporal is the server together with its UI.
	Temporal *Process
	// API is the `sekali serve` on URL, or nil if the options left it out.
	API *Process

	opts         Options
	state        state
	claims       portClaims
	apiPortTaken atomic.Bool
	// started counts sekali processes, to name their logs.
	started atomic.Int64

	// cleanups run in reverse order, after the sekali processes have stopped.
	cleanups []func() error
	stopOnce sync.Once
	stopErr  error

	mu        sync.Mutex
	processes []*Process
	stopped   bool
}

// Start brings a stack up and returns when all of it is ready. The context
// bounds the start only: the stack runs until [Stack.Stop].
func Start(ctx context.Context, opts Options) (*Stack, error) {
	opts.NoServe = opts.NoServe || opts.Bare
	s := &Stack{opts: opts, Namespace: namespace}
	for _, step := range []func(context.Context) error{
		s.findBinaries,
		s.openDir,
		s.choosePorts,
		s.startPostgres,
		s.startTemporal,
		s.startSimulator,
		s.startSekali,
		s.writeEnvFile,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Stop())
		}
	}
	return s, nil
}

// Stop ends every process of the stack and keeps its data. It may be called
// more than once.
func (s *Stack) Stop() error {
	s.stopOnce.Do(func() {
		s.mu.Lock()
		s.stopped = true
		s.mu.Unlock()
		s.stopErr = retireAll(s.processes)
		for _, cleanup := range slices.Backward(s.cleanups) {
			s.stopErr = errors.Join(s.stopErr, cleanup())
		}
	})
	return s.stopErr
}

// Wait returns nil when ctx ends, or an error as soon as PostgreSQL, Temporal
// or the API exits. It is for callers that do not end those on purpose.
func (s *Stack) Wait(ctx context.Context) error {
	var apiDone <-chan struct{}
	if s.API != nil {
		apiDone = s.API.Done()
	}
	var exited *Process
	select {
	case <-ctx.Done():
		return nil
	case <-s.Postgres.Done():
		exited = s.Postgres
	case <-s.Temporal.Done():
		exited = s.Temporal
	case <-apiDone:
		exited = s.API
	}
	return fmt.Errorf("%s exited (%s)%s", exited.Name, exited.run().state, logTail(exited.LogPath))
}

// Environ returns the NAME=value settings that point sekali and its clients at
// this stack, followed by [Options.Env].
func (s *Stack) Environ() []string {
	return append([]string{
		"SEKALI_DATABASE_URL=" + s.DatabaseURL,
		"SEKALI_TEMPORAL_ADDRESS=" + s.TemporalAddress,
		"SEKALI_TEMPORAL_NAMESPACE=" + s.Namespace,
		"SEKALI_MASTER_KEY=" + s.MasterKey,
		"SEKALI_PUBLIC_URL=" + s.URL,
		"SEKALI_ALLOW_PRIVATE_WEBHOOKS=true",
		"SEKALI_TEMPORAL_UI_URL=" + s.UIURL,
		"SEKALI_CONSOLE_URL=" + s.ConsoleURL,
		"SEKALI_URL=" + s.URL,
		"SEKALI_API_KEY=" + s.APIKey,
		"TEMPORAL_UI_URL=" + s.UIURL,
		"SIMULATOR_URL=" + s.SimulatorURL,
	}, s.opts.Env...)
}

// EnvFile is the path of the file that holds [Stack.Environ] while the stack is up.
func (s *Stack) EnvFile() string { return filepath.Join(s.Dir, envFile) }

// LogDir is the folder that holds a log for each process.
func (s *Stack) LogDir() string { return filepath.Join(s.Dir, logDir) }

func (s *Stack) findBinaries(context.Context) error {
	if s.opts.BinDir == "" {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		s.opts.BinDir = filepath.Dir(self)
	}
	var err error
	if s.opts.BinDir, err = filepath.Abs(s.opts.BinDir); err != nil {
		return err
	}
	needed := []string{temporalBinary}
	if !s.opts.Bare {
		needed = append(needed, sekaliBinary)
	}
	for _, name := range needed {
		if _, err := os.Stat(s.binary(name)); err != nil {
			return fmt.Errorf("the stack needs %s, which `make build` writes: %w", name, err)
		}
	}
	return nil
}

func (s *Stack) openDir(context.Context) error {
	if s.opts.Dir == "" {
		return errors.New("the stack needs a folder for its data")
	}
	var err error
	if s.Dir, err = filepath.Abs(s.opts.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.LogDir(), 0o700); err != nil {
		return err
	}
	lock, err := lockDir(s.Dir)
	if errors.Is(err, errLocked) {
		return fmt.Errorf("a stack is already running in %s: stop it, or use another --dir", s.Dir)
	}
	if err != nil {
		return err
	}
	s.onStop(lock.Close)
	// Scripts take the file to mean "ready", and a killed stack leaves it behind.
	if err := removeIfPresent(s.EnvFile()); err != nil {
		return err
	}
	s.state, err = loadState(s.Dir)
	s.MasterKey = s.state.MasterKey
	s.state.ConsolePassword = cmp.Or(s.state.ConsolePassword, rand.Text())
	return err
}

func (s *Stack) choosePorts(context.Context) error {
	s.onStop(s.claims.release)
	chosen, err := s.claims.choose(s.state, defaultPorts, s.opts)
	if err != nil {
		return err
	}
	s.state.Ports = chosen
	s.TemporalAddress = Address(chosen.Temporal)
	s.URL, s.UIURL, s.SimulatorURL = httpURL(chosen.API), httpURL(chosen.UI), httpURL(chosen.Simulator)
	return s.state.save(s.Dir)
}

func (s *Stack) startSekali(ctx context.Context) error {
	if s.opts.Bare {
		return nil
	}
	if _, err := s.Sekali(ctx, "migrate"); err != nil {
		return err
	}
	if err := s.ensureDemoTenant(ctx); err != nil {
		return err
	}
	if s.opts.NoServe {
		return nil
	}
	// Only this process gets the password, so that no other wants the console's port.
	password, address := s.state.ConsolePassword, Address(s.state.Ports.Console)
	s.ConsoleURL = "http://dev:" + password + "@" + address
	var err error
	s.API, err = s.Serve(ctx, []string{"SEKALI_CONSOLE_PASSWORD=" + password, "SEKALI_CONSOLE_LISTEN=" + address})
	return err
}

func (s *Stack) writeEnvFile(context.Context) error {
	s.onStop(func() error { return removeIfPresent(s.EnvFile()) })
	return writeAtomically(s.EnvFile(), []byte(strings.Join(s.Environ(), "\n")+"\n"))
}

func (s *Stack) onStop(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *Stack) binary(name string) string { return filepath.Join(s.opts.BinDir, name) }

func (s *Stack) logPath(name string) string { return filepath.Join(s.LogDir(), name+".log") }

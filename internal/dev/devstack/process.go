package devstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// readyTimeout is generous because it only matters on a starved machine:
	// a process that exits is noticed at once.
	readyTimeout = 2 * time.Minute
	probeTimeout = 2 * time.Second
	pollInterval = 25 * time.Millisecond
	// stopTimeout is how long a process may take to shut down before it is killed.
	// It outlasts a gateway call and a webhook attempt, which sekali lets finish.
	stopTimeout = 45 * time.Second

	logTailBytes = 2000
)

// Process is a child process of the stack. It can be stopped, killed and
// started again on the same port, and is safe for concurrent use.
type Process struct {
	// Name identifies the process in messages, such as "postgres" or "serve-2".
	Name string
	// URL is the base URL of a `sekali serve`, and empty for other processes.
	URL string
	// LogPath holds the output of every run of the process.
	LogPath string

	// launch starts one run and ready reports whether it serves yet.
	launch func(ctx context.Context, log *os.File) (*child, error)
	ready  func(ctx context.Context) error
	// stopSignal asks for a clean shutdown.
	stopSignal syscall.Signal
	// drain, if set, waits for the processes that an ended run had forked.
	drain func() error

	mu      sync.Mutex
	current *child
	retired bool
}

// Start runs a process that has exited again, and waits until it is ready.
// The context bounds the wait, not the life of the process.
func (p *Process) Start(ctx context.Context) error {
	run, err := p.begin(ctx)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	if err := p.awaitReady(ctx, run); err != nil {
		return errors.Join(fmt.Errorf("start %s: %w%s", p.Name, err, logTail(p.LogPath)), p.Stop())
	}
	return nil
}

// Restart stops the process if it still runs, and starts it again.
func (p *Process) Restart(ctx context.Context) error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.Start(ctx)
}

// Signal sends sig, such as SIGSTOP or SIGCONT, without waiting for its effect.
func (p *Process) Signal(sig os.Signal) error {
	return p.run().process.Signal(sig)
}

// Kill ends the process with SIGKILL and waits until it is gone.
func (p *Process) Kill() error { return p.end(syscall.SIGKILL) }

// Stop shuts the process down cleanly and waits until it is gone. It does
// nothing to a process that has already exited.
func (p *Process) Stop() error { return p.end(p.stopSignal) }

// PID is the process ID of the latest run.
func (p *Process) PID() int { return p.run().process.Pid }

// Done is closed when the latest run has exited.
func (p *Process) Done() <-chan struct{} { return p.run().done }

// LogTail is the end of the log, worded to follow an error message.
func (p *Process) LogTail() string { return logTail(p.LogPath) }

func (p *Process) run() *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *Process) begin(ctx context.Context) (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return nil, errStopped
	}
	if p.current != nil && !p.current.exited() {
		return nil, errors.New("it is already running")
	}
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	run, err := p.launch(ctx, log)
	if err != nil {
		return nil, err
	}
	p.current = run
	return run, nil
}

func (p *Process) awaitReady(ctx context.Context, run *child) error {
	if p.ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		err := p.ready(probeCtx)
		cancelProbe()
		if err == nil {
			return nil
		}
		select {
		case <-run.done:
			return fmt.Errorf("it exited before it was ready (%s)", run.state)
		case <-ctx.Done():
			return fmt.Errorf("%w while it was not ready: %w", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) end(sig syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil
	}
	err := p.current.end(sig)
	if p.drain != nil {
		err = errors.Join(err, p.drain())
	}
	if err != nil {
		return fmt.Errorf("stop %s: %w", p.Name, err)
	}
	return nil
}

// retire stops the process for good, so that a restart which races with the
// end of the stack cannot leave it behind.
func (p *Process) retire() error {
	p.mu.Lock()
	p.retired = true
	p.mu.Unlock()
	return p.Stop()
}

// child is one run of a command.
type child struct {
	process *os.Process
	done    chan struct{}
	// state and err are set before done is closed.
	state *os.ProcessState
	err   error
}

// spawn starts cmd so that, on Linux, it gets orphanSignal if this process dies.
func spawn(cmd *exec.Cmd, orphanSignal syscall.Signal) (*child, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// Its own process group keeps the terminal's Ctrl-C from the child, so that
	// the stack stops in order.
	cmd.SysProcAttr.Setpgid = true
	signalWhenOrphaned(cmd.SysProcAttr, orphanSignal)

	c := &child{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the signal when the forking thread ends, not the process,
		// so this thread is held for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		c.process = cmd.Process
		started <- nil
		c.err = cmd.Wait()
		c.state = cmd.ProcessState
		close(c.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// output runs cmd to its end. A failure carries what it wrote to stderr.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	c, err := spawn(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	<-c.done
	if c.err != nil {
		return []byte(stdout.String()), fmt.Errorf("%w: %s", c.err, strings.TrimSpace(stderr.String()))
	}
	return []byte(stdout.String()), nil
}

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *child) end(sig syscall.Signal) error {
	// A process paused by SIGSTOP acts on sig only once it continues.
	for _, s := range []syscall.Signal{sig, syscall.SIGCONT} {
		if err := c.process.Signal(s); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	select {
	case <-c.done:
		return nil
	case <-time.After(stopTimeout):
		_ = c.process.Kill() // It fails only if the process has just exited.
		<-c.done
		return fmt.Errorf("killed after it ignored %q for %s", sig, stopTimeout)
	}
}

// logTo launches a command whose output goes to the process's log.
func logTo(log *os.File, cmd *exec.Cmd, orphanSignal syscall.Signal) (*child, error) {
	cmd.Stdout, cmd.Stderr = log, log
	return spawn(cmd, orphanSignal)
}

// answersOK is a readiness probe for an HTTP server.
func answersOK(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, resp.Status)
		}
		return nil
	}
}

// logTail formats the end of a log for an error message.
func logTail(path string) string {
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-logTailBytes, io.SeekEnd) // A shorter log is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(log, logTailBytes))
	return fmt.Sprintf("\n%s ends with:\n%s", path, strings.TrimSpace(string(tail)))
}

package devstack

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Loopback is the only address that anything in the stack listens on.
const Loopback = "127.0.0.1"

// Free ports come from below the range that systems give to outgoing
// connections, one of which could otherwise take the port of a killed process.
const (
	firstFreePort = 20000
	freePortCount = 12000
	freePortTries = 200
)

// releaseWait covers the moment that the children of a killed stack take to
// let go of their ports.
const releaseWait = time.Second

// ports are the ports that users see.
type ports struct {
	API       int `json:"api"`
	Simulator int `json:"simulator"`
	Postgres  int `json:"postgres"`
	Temporal  int `json:"temporal"`
	UI        int `json:"temporal_ui"`
	Console   int `json:"console"`
}

// PostgreSQL stays off 5432, where an installed server usually listens.
var defaultPorts = ports{API: 8080, Console: 8081, Simulator: 8090, Postgres: 15432, Temporal: 7233, UI: 8233}

// Address is the host and port of a listener in the stack.
func Address(port int) string { return net.JoinHostPort(Loopback, strconv.Itoa(port)) }

func httpURL(port int) string { return "http://" + Address(port) }

// portClaims keeps other stacks off this one's ports while nothing listens on
// them: before a process has started, and after it is killed. A claim is a UDP
// socket with the same number, which leaves the TCP port usable.
type portClaims struct {
	mu      sync.Mutex
	sockets []io.Closer
}

// choose claims the ports for a stack, given the state of its last run.
func (c *portClaims) choose(last state, defaults ports, opts Options) (ports, error) {
	chosen := defaults
	if opts.FreePorts {
		chosen = last.Ports
	}
	// Gateway accounts store the simulator's URL, so from the first one on it cannot move.
	pinned := last.Demo.AccountID != ""
	if pinned {
		chosen.Simulator = last.Ports.Simulator
	}
	var deadline time.Time
	if last.Ports != (ports{}) {
		deadline = time.Now().Add(releaseWait)
	}
	for _, want := range []struct {
		name string
		port *int
	}{
		{"the API", &chosen.API},
		{"the simulator", &chosen.Simulator},
		{"PostgreSQL", &chosen.Postgres},
		{"Temporal", &chosen.Temporal},
		{"Temporal UI", &chosen.UI},
		{"the console", &chosen.Console},
	} {
		var err error
		if *want.port != 0 {
			if (want.port == &chosen.API || want.port == &chosen.Console) && opts.NoServe {
				_ = c.claim(*want.port) // The user's own serve may be there already.
				continue
			}
			if err = c.claimBy(*want.port, deadline); err == nil {
				continue
			}
		}
		switch {
		case want.port == &chosen.Simulator && pinned:
			return ports{}, fmt.Errorf("port %d, for the simulator: %w. This stack's gateway accounts point to it: free it, or use another --dir with --free-ports", *want.port, err)
		case !opts.FreePorts:
			return ports{}, fmt.Errorf("port %d, for %s: %w. Free it, or pass --free-ports", *want.port, want.name, err)
		}
		if *want.port, err = c.claimFree(); err != nil {
			return ports{}, err
		}
	}
	return chosen, nil
}

func (c *portClaims) claim(port int) error {
	socket, err := net.ListenPacket("udp", Address(port))
	if err != nil {
		return bindFailure(err)
	}
	listener, err := net.Listen("tcp", Address(port))
	if err != nil {
		socket.Close()
		return bindFailure(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sockets = append(c.sockets, socket)
	return listener.Close()
}

// bindFailure drops the protocol from the message, since "udp" would mislead.
func bindFailure(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func (c *portClaims) claimBy(port int, deadline time.Time) error {
	for {
		err := c.claim(port)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pollInterval)
	}
}

func (c *portClaims) claimFree() (int, error) {
	var err error
	for range freePortTries {
		port := firstFreePort + rand.IntN(freePortCount)
		if err = c.claim(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

func (c *portClaims) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, socket := range c.sockets {
		err = errors.Join(err, socket.Close())
	}
	c.sockets = nil
	return err
}

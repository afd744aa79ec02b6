package test

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// tripwire is a proxy in front of PostgreSQL. Before it passes any bytes on,
// either way, it asks whether a boundary has been reached, and if so kills the
// process instead. Sekali talks to its database between any two boundaries, so
// the crash falls exactly there, with no switch in the product and no timing.
type tripwire struct {
	t   testing.TB
	url string

	mu      sync.Mutex
	victim  *devstack.Process
	reached func() bool
}

func newTripwire(t testing.TB, databaseURL string) *tripwire {
	address, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", devstack.Address(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	postgres := address.Host
	address.Host = listener.Addr().String()
	w := &tripwire{t: t, url: address.String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", postgres)
			if err != nil {
				_ = near.Close()
				continue
			}
			go w.relay(near, far)
			go w.relay(far, near)
		}
	}()
	return w
}

func (w *tripwire) arm(victim *devstack.Process, reached func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.victim, w.reached = victim, reached
}

func (w *tripwire) relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || w.tripped() {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (w *tripwire) tripped() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reached != nil && w.reached() {
		assert.NoError(w.t, w.victim.Kill())
		w.reached = nil
		return true
	}
	return false
}

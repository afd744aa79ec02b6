package test

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

var slowClients = flag.Int("slow-clients", 600, "how many senders stall in a large body; over 5,000 meets the limit on connections")

// stall sends the start of a request to a process, and no more.
func (s *shop) stall(process *devstack.Process, start []byte) net.Conn {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", strings.TrimPrefix(process.URL, "http://"))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	go func() { _, _ = conn.Write(start) }() // a refusal cuts it short
	return conn
}

func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestSlowAndOversizedRequestsHoldLittleMemoryAndStopNoPayment(t *testing.T) {
	s := parallelShop(t)
	process, err := stack.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	defer func() { assert.NoError(t, process.Kill()) }()
	s = s.via(process)
	s.do(get("/v1/payments")) // the shop's connection is open before the flood
	mute := s.stall(process, []byte("POST /v1/payments HTTP/1.1\r\n"))

	huge := s.stall(process, fmt.Appendf(nil, "GET /healthz HTTP/1.1\r\nHost: a\r\nA: %s\r\n\r\n", strings.Repeat("a", 40<<10)))
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, statusOn(huge))
	head := "POST " + s.CallbackPath + " HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n"
	assert.Equal(t, http.StatusRequestEntityTooLarge, statusOn(s.stall(process, fmt.Appendf(nil, head, 1<<30))))
	nested := bytes.Repeat([]byte(`{"metadata":`), 80_000)
	for _, path := range []string{"/v1/payments", s.CallbackPath} {
		s.refused(merchant.Request{Method: http.MethodPost, Path: path, Key: "key-1", Body: nested}, http.StatusBadRequest, "invalid_request")
	}

	// Read in full, these would take a megabyte each.
	almost := append(fmt.Appendf(nil, head, 1<<20), make([]byte, 1<<20-1)...)
	refusals := make(chan int, *slowClients)
	for range *slowClients {
		conn := s.stall(process, almost)
		go func() { refusals <- statusOn(conn) }()
	}
	const held = 32
	for range *slowClients - held {
		// Closing on unread bytes resets the connection, which may overtake the 503.
		require.Contains(t, []int{http.StatusServiceUnavailable, 0}, <-refusals)
	}
	s.await(s.submit(savedCard()), "succeeded")
	assert.Zero(t, statusOn(mute), "unfinished headers are hung up on")
	t.Logf("at most %d MB resident", process.Memory()>>20)
	assert.Less(t, process.Memory(), uint64(300<<20))
}

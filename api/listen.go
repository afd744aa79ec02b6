package api

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	maxHeaderBytes = 32 << 10
	// maxConnections bounds the memory that slow or idle clients can hold.
	maxConnections = 5000
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	// replyTimeout covers the longest wait, or a refresh of several attempts.
	replyTimeout = 3 * time.Minute
)

// Serve answers requests until ctx ends, then lets those under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	var open atomic.Int64
	httpServer := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout,
		ReadTimeout: bodyTimeout, WriteTimeout: replyTimeout, IdleTimeout: idleTimeout,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateNew && open.Add(1) > maxConnections {
				_ = conn.Close() // at once, so that a load balancer tries another process
			} else if state == http.StateClosed {
				open.Add(-1)
			}
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
		defer cancel()
		return httpServer.Shutdown(stopCtx)
	}
}

package api

import (
	"context"
	"net"
	"net/http"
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
	open := newConnections(maxConnections)
	httpServer := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout,
		ReadTimeout: bodyTimeout, WriteTimeout: replyTimeout, IdleTimeout: idleTimeout,
		ConnContext: open.accept, ConnState: open.track,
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

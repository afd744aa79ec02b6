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
	// responseTimeout covers the longest "Prefer: wait", and a refresh that reads several attempts.
	responseTimeout = 3 * time.Minute
)

// Serve handles requests until ctx ends. It then lets the requests in progress finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	open := newConnectionLimiter(maxConnections)
	httpServer := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout,
		ReadTimeout: bodyTimeout, WriteTimeout: responseTimeout, IdleTimeout: idleTimeout,
		ConnContext: open.accept, ConnState: open.track,
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), responseTimeout)
		defer cancel()
		return httpServer.Shutdown(stopCtx)
	}
}

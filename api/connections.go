package api

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// connections limits how many are open. At the limit, the oldest one that has
// never carried a credential makes room, so idle ones cannot lock clients out.
// If all others have carried one, that is the new connection: it is closed at
// once, so that a load balancer tries another process.
type connections struct {
	limit     int
	open      atomic.Int64
	anonymous *lru.Cache[net.Conn, struct{}]
}

type keepKey struct{}

func newConnections(limit int) *connections {
	anonymous, _ := lru.New[net.Conn, struct{}](limit + 1) // it refuses only a size below 1
	return &connections{limit: limit, anonymous: anonymous}
}

// accept is an [http.Server.ConnContext].
func (c *connections) accept(ctx context.Context, conn net.Conn) context.Context {
	c.anonymous.Add(conn, struct{}{})
	if c.open.Add(1) > int64(c.limit) {
		if oldest, _, found := c.anonymous.RemoveOldest(); found {
			_ = oldest.Close()
		}
	}
	return context.WithValue(ctx, keepKey{}, func() { c.anonymous.Remove(conn) })
}

// track is an [http.Server.ConnState].
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.anonymous.Remove(conn)
		c.open.Add(-1)
	}
}

// keepConnection stops a request's connection from being closed to make room.
func keepConnection(ctx context.Context) {
	if keep, ok := ctx.Value(keepKey{}).(func()); ok {
		keep()
	}
}

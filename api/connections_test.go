package api

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAtTheLimitTheOldestConnectionWithoutACredentialMakesRoom(t *testing.T) {
	open := newConnectionLimiter(2)
	connect := func(withCredential bool) net.Conn {
		client, server := net.Pipe()
		if ctx := open.accept(t.Context(), server); withCredential {
			keepConnection(ctx)
		}
		return client
	}
	closed := func(client net.Conn) bool { return errors.Is(client.SetDeadline(time.Time{}), io.ErrClosedPipe) }

	merchant, idle, newcomer := connect(true), connect(false), connect(true)
	assert.Equal(t, []bool{false, true, false}, []bool{closed(merchant), closed(idle), closed(newcomer)})
	assert.True(t, closed(connect(false)), "all others have shown a credential")
}

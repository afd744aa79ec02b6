package test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// inClientModule runs the go command there. Importing the client would need a
// replace directive, which breaks `go install` of sekali.
func inClientModule(t *testing.T, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"-C", "../client"}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestGoClientBringsInOneModule(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"github.com/sekali/sekali/client", "github.com/standard-webhooks/standard-webhooks/libraries"},
		strings.Fields(inClientModule(t, "list", "-m", "-f", "{{.Path}}", "all")))
}

// loseFirstReplies lets each key's first request through, and drops its reply.
func loseFirstReplies(next http.RoundTripper) http.RoundTripper {
	var seen sync.Map
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := described.watch(next).RoundTrip(r)
		if _, repeat := seen.LoadOrStore(r.Header.Get("Idempotency-Key"), true); err == nil && !repeat {
			return nil, errors.Join(errors.New("lost"), response.Body.Close())
		}
		return response, err
	})
}

func TestGoClientMovesMoneyOnceThroughLostRepliesAndARerun(t *testing.T) {
	s := parallelShop(t)
	program := filepath.Join(t.TempDir(), "checkout")
	inClientModule(t, "build", "-o", program, "./examples/checkout")
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	address := watchedURL(t, loseFirstReplies)
	checkout := func() string {
		cmd := exec.CommandContext(ctx, program, "INV-1")
		cmd.Env = append(os.Environ(), "SEKALI_URL="+address, "SEKALI_API_KEY="+s.APIKey)
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", out)
		return string(out)
	}

	first := make(chan string, 1)
	go func() { first <- checkout() }()
	var payments []merchant.Payment
	s.eventually("the QRIS payment is pending", func() bool {
		payments = s.list[merchant.Payment]("/v1/payments")
		return len(payments) == 2 && payments[0].Status == "pending"
	})
	s.pay(payments[0].ID, simulator.PayOptions{})
	out := <-first
	assert.Regexp(t, `^virtual account: pending\nvirtual account: canceled\nscan: .+\npaid: 150000 IDR\nrefund: 40000 IDR\n$`, out)
	assert.Equal(t, out, checkout())

	assert.Len(t, s.list[merchant.Payment]("/v1/payments"), 2)
	refunds := s.list[merchant.Payment]("/v1/refunds")
	require.Len(t, refunds, 1)
	s.await(refunds[0].ID, "succeeded")
	assert.Equal(t, 1, s.charges())
	assert.Equal(t, 1, s.moved("refund"))
}

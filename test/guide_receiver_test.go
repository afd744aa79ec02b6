package test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestExampleReceiverShipsOnceWhenACanceledAccountIsPaidToo(t *testing.T) {
	s := parallelShop(t)
	program := filepath.Join(t.TempDir(), "receiver")
	inClientModule(t, "build", "-o", program, "./examples/receiver")
	inbox := s.receiver(http.StatusOK)

	account := s.create(transfer("bca")).ID
	s.send(merchant.Cancel(account, "cancel"), http.StatusOK)
	code := s.send(qris().Pay("key-2"), http.StatusCreated).ID
	s.pay(code, simulator.PayOptions{})
	s.await(code, "succeeded")
	s.pay(account, simulator.PayOptions{AfterExpiry: true})
	s.await(account, "succeeded")
	require.Equal(t, 2, s.charges())
	inbox.await(len(s.list[merchant.Event]("/v1/events")))

	// The receiver gets Sekali's own signed requests: each twice, and also backwards.
	forwards, backwards := inbox.got(), slices.Clone(inbox.got())
	slices.Reverse(backwards)
	for _, arrivals := range [][]arrival{forwards, backwards} {
		address, journal := unusedAddress(t), filepath.Join(t.TempDir(), "journal")
		example := exec.CommandContext(t.Context(), program, address, journal)
		example.Env = append(os.Environ(), "WEBHOOK_SECRET="+inbox.Secret)
		require.NoError(t, example.Start())
		t.Cleanup(func() { _ = example.Wait() }) // the end of the test's context kills it
		for _, sent := range slices.Concat(arrivals, arrivals) {
			s.eventually("the receiver takes the event", func() bool { return sent.repeatTo(t, address) })
		}
		written, err := os.ReadFile(journal)
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(string(written), "ship "), "%s", written)
		assert.Contains(t, string(written), `ship "INV-1" `+code)
		assert.Equal(t, 1, strings.Count(string(written), "paid_twice "), "%s", written)
	}
}

// repeatTo reports whether a server accepted the same request.
func (a arrival) repeatTo(t *testing.T, address string) bool {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, bytes.NewReader(a.body))
	require.NoError(t, err)
	request.Header = a.header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/recording"
)

const recordingsDir = "testdata/recordings"

// TestConformanceToRecordings replays every file that `sekali gateway verify --record` has made, with no network.
func TestConformanceToRecordings(t *testing.T) {
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(recordingsDir), ".", func(name string, _ fs.DirEntry, err error) error {
		if filepath.Ext(name) == ".json" {
			names = append(names, name)
		}
		return err
	}))
	require.NotEmpty(t, names)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			loaded, err := recording.Load(filepath.Join(recordingsDir, name))
			require.NoError(t, err)
			assert.NoError(t, loaded.Replay(t.Context(), All()))
		})
	}
}

// A changed recording stands for a changed adapter: in both cases the two no longer agree.
func TestAReplayFailsWhenTheAdapterAndTheRecordingDisagree(t *testing.T) {
	original, err := os.ReadFile(filepath.Join(recordingsDir, "simulator", "midtrans-qris.json"))
	require.NoError(t, err)
	for name, change := range map[string]struct{ old, replacement, complaint string }{
		"body":           {`\"acquirer\":\"gopay\"`, `\"acquirer\":\"other\"`, "the adapter sends"},
		"path":           {`"/v2/charge"`, `"/v3/charge"`, "the adapter sends"},
		"key":            {`"Idempotency-Key": "`, `"Idempotency-Key": "other-`, "the adapter sends"},
		"status":         {`"transaction_status": "expire"`, `"transaction_status": "settlement"`, "understands the reply as"},
		"amount":         {`"gross_amount": "20000.00"`, `"gross_amount": "2000.00"`, "understands the reply as"},
		"duplicate":      {`"status_code": "406"`, `"status_code": "400"`, "understands the reply as"},
		"not found":      {`"status_code": "404"`, `"status_code": "500"`, "understands the reply as"},
		"further lookup": {`"known_ids": [`, `"known_ids": ["another",`, "one more request"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, string(original), change.old)
			path := filepath.Join(t.TempDir(), "changed.json")
			require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(original), change.old, change.replacement)), 0o600))
			changed, err := recording.Load(path)
			require.NoError(t, err)
			assert.ErrorContains(t, changed.Replay(t.Context(), All()), change.complaint)
		})
	}
	t.Run("request that is no longer sent", func(t *testing.T) {
		changed, err := recording.Load(filepath.Join(recordingsDir, "simulator", "midtrans-qris.json"))
		require.NoError(t, err)
		first := &changed.Steps[0]
		first.Exchanges = append(first.Exchanges, first.Exchanges[0])
		assert.ErrorContains(t, changed.Replay(t.Context(), All()), "no longer sends")
	})
}

func TestARecordingKeepsReturnsWithoutTheirText(t *testing.T) {
	for _, provider := range All() {
		if provider.Name != "stripe" && provider.Name != "paypal" {
			continue
		}
		b := newBench(t, provider)
		p := newPaidCard(b)
		_, err := b.sim.RefundInDashboard(p.simTarget, p.simHalf)
		require.NoError(t, err)
		_, err = b.sim.FailTransfer(p.simTarget)
		require.NoError(t, err)

		recorder := recording.NewRecorder(provider, b.account)
		p.query.WantReturns = true
		found, err := recorder.Wrap("card", b.adapter.(gateway.SandboxGateway)).Read(t.Context(), p.query)
		require.NoError(t, err)
		assert.NotEmpty(t, found[0].Returns.Refunds[0].Failure.Message, "the caller still gets the text")
		paths, err := recorder.Save(t.Context(), t.TempDir())
		require.NoError(t, err)
		require.Len(t, paths, 1, "the step replays")
		saved, err := recording.Load(paths[0])
		require.NoError(t, err)
		require.NoError(t, saved.Replay(t.Context(), All()))
		assert.Empty(t, saved.Steps[0].Understood.Transactions[0].Returns.Refunds[0].Failure.Message)
	}
}

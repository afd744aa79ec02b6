package workflows_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/workflows"
)

func unpack(t *testing.T, path string) io.Reader {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	return text
}

func replay(t *testing.T, text io.Reader, operation func(workflow.Context, workflows.Input) (workflows.State, error)) error {
	history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	require.NoError(t, err)

	// A busy machine must not pass for a deadlock.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	require.NoError(t, err)
	replayer.RegisterWorkflowWithOptions(operation, workflow.RegisterOptions{Name: workflows.OperationWorkflow})
	replayer.RegisterWorkflow(workflows.Sweep)
	replayer.RegisterWorkflow(workflows.Reconcile)
	replayer.RegisterWorkflow(workflows.WebhookRetries)
	return replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history)
}

// A failure here means that a deploy would strand running payments. Put the
// change behind workflow.GetVersion; do not record the history again.
func TestRecordedHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.json.gz")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { assert.NoError(t, replay(t, unpack(t, path), workflows.Operation)) })
	}
}

// These workflows were running when a released binary was killed.
func TestHistoriesOfTheUpgradeFixturesReplay(t *testing.T) {
	paths, err := filepath.Glob("../test/testdata/format-*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		fixture, err := zip.OpenReader(path)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, fixture.Close()) })
		names, err := fs.Glob(fixture, "histories/*.json")
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			text, err := fs.ReadFile(fixture, name)
			require.NoError(t, err)
			assert.NoError(t, replay(t, bytes.NewReader(text), workflows.Operation), "%s in %s", name, path)
		}
	}
}

func TestReplayRefusesAnUnversionedChange(t *testing.T) {
	changed := func(ctx workflow.Context, in workflows.Input) (workflows.State, error) {
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return workflows.State{}, err
		}
		return workflows.Operation(ctx, in)
	}
	assert.Error(t, replay(t, unpack(t, "testdata/resend.json.gz"), changed))
}

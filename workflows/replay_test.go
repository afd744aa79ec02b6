package workflows_test

import (
	"compress/gzip"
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

func replay(t *testing.T, path string, operation func(workflow.Context, workflows.Input) (workflows.Standing, error)) error {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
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
		t.Run(filepath.Base(path), func(t *testing.T) { assert.NoError(t, replay(t, path, workflows.Operation)) })
	}
}

func TestReplayRefusesAnUnversionedChange(t *testing.T) {
	changed := func(ctx workflow.Context, in workflows.Input) (workflows.Standing, error) {
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return workflows.Standing{}, err
		}
		return workflows.Operation(ctx, in)
	}
	assert.Error(t, replay(t, "testdata/resend.json.gz", changed))
}

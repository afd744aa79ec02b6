package test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	enums "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/workflows"
)

var recordHistories = flag.Bool("record", false, "record the histories that workflows/testdata lacks")

// workflowRun names a run. An empty run ID is the latest.
type workflowRun struct{ id, run string }

// workflowPaths each take a workflow one way through its code.
var workflowPaths = map[string]func(*shop) workflowRun{
	"fast-path": func(s *shop) workflowRun { return workflowRun{id: s.workflowID(s.create(savedCard()).ID)} },
	"uncertain-and-read": func(s *shop) workflowRun {
		s.mute()
		s.fault(simulator.Fault{Kind: simulator.ResetAfter})
		return workflowRun{id: s.workflowID(s.submit(savedCard()))}
	},
	"resend": func(s *shop) workflowRun {
		s.fault(simulator.Fault{Kind: simulator.ResetBefore})
		return workflowRun{id: s.workflowID(s.submit(savedCard()))}
	},
	"pending-and-callback": func(s *shop) workflowRun {
		id := s.create(transfer("bca")).ID
		s.awaitTimer(id)
		s.pay(id, simulator.PayOptions{})
		return workflowRun{id: s.workflowID(id)}
	},
	"follow-up": func(s *shop) workflowRun {
		id := s.create(transfer("bca")).ID
		s.act(stack.Simulator.Expire, id)
		s.history(s.workflowID(id))
		s.pay(id, simulator.PayOptions{AfterExpiry: true})
		return workflowRun{id: s.workflowID(id) + "/follow-up"}
	},
	"continue-as-new": func(s *shop) workflowRun { return s.continueAsNew(s.create(transfer("bca")).ID) },
	"continued": func(s *shop) workflowRun {
		id := s.create(transfer("bca")).ID
		s.continueAsNew(id)
		s.pay(id, simulator.PayOptions{})
		return workflowRun{id: s.workflowID(id)}
	},
	"webhook-retries": func(s *shop) workflowRun {
		endpoint := s.receiver(http.StatusInternalServerError)
		s.create(savedCard())
		endpoint.await(1)
		endpoint.status.Store(http.StatusOK)
		return workflowRun{id: s.workflowID(endpoint.ID)}
	},
	"reconcile": func(s *shop) workflowRun {
		run, err := temporal.ExecuteWorkflow(s.t.Context(), client.StartWorkflowOptions{TaskQueue: workflows.UpkeepQueue},
			workflows.ReconcileWorkflow, workflows.ReconcileInput{Hours: 1, Tenant: s.ID})
		require.NoError(s.t, err)
		return workflowRun{id: run.GetID()}
	},
	"recheck": func(s *shop) workflowRun {
		id := s.create(transfer("bca")).ID
		s.pay(id, simulator.PayOptions{Silent: true})
		require.NoError(s.t, temporal.SignalWorkflow(s.t.Context(), s.workflowID(id), "", workflows.RecheckSignal, nil))
		return workflowRun{id: s.workflowID(id)}
	},
	"pending-and-poll": func(s *shop) workflowRun {
		id := s.create(transfer("bca")).ID
		s.pay(id, simulator.PayOptions{Silent: true})
		return workflowRun{id: s.workflowID(id)}
	},
	"sweep": func(s *shop) (sweep workflowRun) {
		s.eventually("a sweep has run", func() bool {
			found, err := temporal.ListWorkflow(s.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
				Query: `WorkflowType = "` + workflows.SweepWorkflow + `" AND ExecutionStatus = "Completed"`,
			})
			require.NoError(s.t, err)
			for _, execution := range found.GetExecutions() {
				sweep.id = execution.GetExecution().GetWorkflowId()
			}
			return sweep.id != ""
		})
		return sweep
	},
}

func (s *shop) awaitTimer(id string) {
	s.eventually("the workflow waits", func() bool {
		return count(s.eventsOf(workflowRun{id: s.workflowID(id)}), enums.EVENT_TYPE_TIMER_STARTED) > 0
	})
}

// continueAsNew wakes a pending payment until its first run has ended, and returns that run.
func (s *shop) continueAsNew(id string) workflowRun {
	latest := func() string { return temporal.GetWorkflow(s.t.Context(), s.workflowID(id), "").GetRunID() }
	first := workflowRun{s.workflowID(id), latest()}
	s.eventually("it continues as new", func() bool {
		require.NoError(s.t, temporal.SignalWorkflow(s.t.Context(), first.id, "", workflows.WakeSignal, nil))
		return latest() != first.run
	})
	return first
}

// TestRecordHistories never replaces a history, since an old one is what guards a deploy.
func TestRecordHistories(t *testing.T) {
	if !*recordHistories {
		t.Skip("it writes files; run it with -record")
	}
	for name, path := range workflowPaths {
		file := filepath.Join("..", "workflows", "testdata", name+".json.gz")
		if _, err := os.Stat(file); err == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := parallelShop(t)
			var packed bytes.Buffer
			zip := gzip.NewWriter(&packed)
			_, err := zip.Write(historyJSON(t, s.runHistory(path(s))))
			require.NoError(t, err)
			require.NoError(t, zip.Close())
			require.NoError(t, os.WriteFile(file, packed.Bytes(), 0o644))
		})
	}
}

// historyJSON encodes a history without the host's name, which is in each worker's identity and sticky queue.
func historyJSON(t *testing.T, events []*historypb.HistoryEvent) []byte {
	host, err := os.Hostname()
	require.NoError(t, err)
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&historypb.History{Events: events})
	require.NoError(t, err)
	return regexp.MustCompile(`([@"])`+regexp.QuoteMeta(host)+`([@:])`).ReplaceAll(text, []byte("${1}host${2}"))
}

// runHistory waits for a run to close and returns its events.
func (s *shop) runHistory(run workflowRun) []*historypb.HistoryEvent {
	if run.run == "" {
		return s.history(run.id)
	}
	return s.eventsOf(run)
}

// eventsOf returns a run's events so far.
func (s *shop) eventsOf(run workflowRun) []*historypb.HistoryEvent {
	var events []*historypb.HistoryEvent
	for iter := temporal.GetWorkflowHistory(s.t.Context(), run.id, run.run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); iter.HasNext(); {
		event, err := iter.Next()
		require.NoError(s.t, err)
		events = append(events, event)
	}
	return events
}

package workflowclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/operation"
)

// slowTemporal takes a second over each start.
type slowTemporal struct {
	client.Client
	err   error
	calls atomic.Int64
}

func (s *slowTemporal) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	s.calls.Add(1)
	time.Sleep(time.Second)
	return nil, s.err
}

func payment(number int) *operation.Operation {
	op := &operation.Operation{ID: operation.NewID(operation.Charge, "tenant", fmt.Sprint(number)), Kind: operation.Charge}
	op.Accept(time.Now(), operation.Route{})
	return op
}

func TestRepeatsShareOneStartUnlessItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		temporal := &slowTemporal{err: errors.New("down")}
		c, op := New(temporal, ""), payment(1)
		assert.Error(t, c.Start(t.Context(), op))

		temporal.err = nil
		var repeats sync.WaitGroup
		for range 50 {
			repeats.Go(func() { assert.NoError(t, c.Start(t.Context(), op)) })
		}
		repeats.Wait()
		assert.NoError(t, c.Start(t.Context(), op))
		assert.EqualValues(t, 2, temporal.calls.Load())

		assert.NoError(t, c.Start(t.Context(), payment(1)))
		assert.EqualValues(t, 3, temporal.calls.Load(), "after a restore the same key makes a later row")
	})
}

func TestABacklogDoesNotReachTemporalAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const backlog = 20 * concurrentCalls
		temporal := &slowTemporal{}
		c := New(temporal, "")
		var starts sync.WaitGroup
		var shed atomic.Int64
		for i := range backlog {
			starts.Go(func() {
				if errors.Is(c.Start(t.Context(), payment(i)), ErrBusy) {
					shed.Add(1)
				}
			})
		}
		synctest.Wait()
		assert.EqualValues(t, concurrentCalls, temporal.calls.Load())
		starts.Wait()
		assert.Positive(t, shed.Load())
		assert.EqualValues(t, backlog, temporal.calls.Load()+shed.Load())
	})
}

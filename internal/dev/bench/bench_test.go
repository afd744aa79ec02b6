package bench

import (
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
)

func TestRatiosComeFromNeighbouringRounds(t *testing.T) {
	rounds := func(rates ...float64) (f Figures) {
		for _, perSecond := range rates {
			f.rounds = append(f.rounds, Figures{PerSecond: perSecond})
		}
		return f
	}
	// The machine's speed halves after two rounds, and a vacuum slows one side in the last.
	median, spread := summarize(ratios(rounds(100, 120, 50, 10), rounds(25, 24, 10, 10), rate))
	require.InDelta(t, 4.5, median, 1e-9)
	require.Equal(t, Spread{Lowest: 1, Highest: 5, Rounds: 4}, spread)

	_, spread = summarize(ratios(rounds(100), rounds(25), cost))
	require.Zero(t, spread, "without processor times there is no ratio of them")
}

func TestActionsFollowTemporalCloudsRules(t *testing.T) {
	type event = historypb.HistoryEvent
	plain := func(id int64, kind enums.EventType) *event { return &event{EventId: id, EventType: kind} }
	marker := func(task int64) *event {
		return &event{EventType: enums.EVENT_TYPE_MARKER_RECORDED, Attributes: &historypb.HistoryEvent_MarkerRecordedEventAttributes{
			MarkerRecordedEventAttributes: &historypb.MarkerRecordedEventAttributes{WorkflowTaskCompletedEventId: task},
		}}
	}
	upsert := func(name string) *event {
		return &event{EventType: enums.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES, Attributes: &historypb.HistoryEvent_UpsertWorkflowSearchAttributesEventAttributes{
			UpsertWorkflowSearchAttributesEventAttributes: &historypb.UpsertWorkflowSearchAttributesEventAttributes{
				SearchAttributes: &commonpb.SearchAttributes{IndexedFields: map[string]*commonpb.Payload{name: {}}},
			},
		}}
	}
	thirdTry := &event{EventType: enums.EVENT_TYPE_ACTIVITY_TASK_STARTED, Attributes: &historypb.HistoryEvent_ActivityTaskStartedEventAttributes{
		ActivityTaskStartedEventAttributes: &historypb.ActivityTaskStartedEventAttributes{Attempt: 3},
	}}
	start, signal := plain(1, enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED), enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED

	require.Equal(t, 1, billedActions([]*event{start, plain(2, signal)}), "a signal with a start")
	require.Equal(t, 2, billedActions([]*event{start, plain(5, signal)}), "a later signal")
	require.Equal(t, 2, billedActions([]*event{marker(4), marker(4), marker(9)}), "local activities in two workflow tasks")
	require.Equal(t, 1, billedActions([]*event{upsert("PaymentStatus"), upsert("TemporalChangeVersion")}), "upserts")
	require.Equal(t, 3, billedActions([]*event{thirdTry}), "an activity that was tried three times")
	require.Equal(t, 1, billedActions([]*event{plain(5, enums.EVENT_TYPE_TIMER_STARTED), plain(6, enums.EVENT_TYPE_TIMER_FIRED)}), "a timer")
}

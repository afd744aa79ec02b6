package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Lost lists, oldest first, the operations that Temporal ran in a period and the
// database does not have: those accepted after the backup that it was restored from.
func Lost(ctx context.Context, s *store.Store, d *workflowclient.Client, period store.Period) ([]workflowclient.Started, error) {
	lost := map[operation.ID]workflowclient.Started{}
	err := d.EachStarted(ctx, period.From, period.Until, func(page []workflowclient.Started) error {
		ids := make([]operation.ID, len(page))
		for i, started := range page {
			ids[i] = started.ID
		}
		missing, err := s.Missing(ctx, ids)
		for _, started := range page {
			// Of an operation's workflows, the latest knows the most.
			wanted := period.Tenant == "" || period.Tenant == started.Tenant
			if wanted && slices.Contains(missing, started.ID) && started.At.After(lost[started.ID].At) {
				lost[started.ID] = started
			}
		}
		return err
	})
	return slices.SortedFunc(maps.Values(lost), func(a, b workflowclient.Started) int { return a.At.Compare(b.At) }), err
}

package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// ListLost lists, oldest first, the operations that Temporal ran in a period but that are missing from the database. After a database
// restore, these are the operations that were accepted after the backup.
func ListLost(ctx context.Context, s *store.Store, workflows *workflowclient.Client, period store.Period) ([]workflowclient.Started, error) {
	lost := map[operation.ID]workflowclient.Started{}
	err := workflows.EachStarted(ctx, period.From, period.Until, func(page []workflowclient.Started) error {
		ids := make([]operation.ID, len(page))
		for i, started := range page {
			ids[i] = started.ID
		}
		missing, err := s.MissingOperations(ctx, ids)
		for _, started := range page {
			// An operation can have several workflows. The latest workflow has the newest information.
			wanted := period.Tenant == "" || period.Tenant == started.Tenant
			if wanted && slices.Contains(missing, started.ID) && started.At.After(lost[started.ID].At) {
				lost[started.ID] = started
			}
		}
		return err
	})
	return slices.SortedFunc(maps.Values(lost), func(a, b workflowclient.Started) int { return a.At.Compare(b.At) }), err
}

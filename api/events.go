package api

import (
	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

func (s server) listEvents(c *gin.Context, grant store.Grant) error {
	q := newQuery(c)
	filter := store.EventFilter{PaymentID: operation.ID(q.text("payment_id")), Type: q.eventType("type")}
	after, limit, err := q.eventPage()
	if err != nil {
		return err
	}
	rows, err := s.Store.Events(c.Request.Context(), grant.Tenant, filter, after, limit+1)
	if err != nil {
		return notFoundAsBadCursor(err)
	}
	events := make([]resource.Event, len(rows))
	for i, row := range rows {
		events[i] = resource.NewEvent(row)
	}
	writePage(c, events, limit, func(last int) string { return events[last].ID })
	return nil
}

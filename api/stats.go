package api

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/backoffice/stats"
	"github.com/sekali/sekali/internal/store"
)

func (s server) showStats(c *gin.Context, grant store.Grant) error {
	q, days := newQuery(c), stats.DefaultDays
	if text := q.text("days"); text != "" {
		days, _ = strconv.Atoi(text) // invalid text gives a number that Stats.Read refuses as out of range
	}
	for name := range q.remaining {
		q.refuse(name, "is not a parameter of this route")
	}
	if q.err != nil {
		return q.err
	}
	report, err := s.Stats.Read(c.Request.Context(), grant.Tenant, days)
	if err == nil {
		c.JSON(http.StatusOK, report)
	}
	return err
}

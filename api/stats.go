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
	if err := q.finish("route"); err != nil {
		return err
	}
	report, err := s.Stats.Read(c.Request.Context(), grant.Tenant, days)
	if err == nil {
		c.JSON(http.StatusOK, report)
	}
	return err
}

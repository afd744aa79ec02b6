package telemetry_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
)

func TestGaugesAreKeptBetweenScrapesAndLeftOutWhenUnknown(t *testing.T) {
	var options client.Options
	exporters, err := telemetry.Start(config.Config{}, &options)
	require.NoError(t, err)
	require.Zero(t, options, "with nothing turned on, Temporal's client is left alone")

	now, reads := time.Now(), int64(0)
	var outage error
	handler := exporters.Metrics(func(context.Context, time.Time) (store.Gauges, error) {
		reads++
		return store.Gauges{Uncertain: store.Backlog{Count: reads}}, outage
	}, func() time.Time { return now })
	scrapeAfter := func(wait time.Duration) string {
		now = now.Add(wait)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return response.Body.String()
	}

	require.Contains(t, scrapeAfter(0), "\nsekali_uncertain_operations 1\n")
	require.Contains(t, scrapeAfter(9*time.Second), "\nsekali_uncertain_operations 1\n")
	require.Contains(t, scrapeAfter(time.Second), "\nsekali_uncertain_operations 2\n")
	outage = store.ErrUnavailable
	blind := scrapeAfter(time.Minute)
	require.Contains(t, blind, "\nsekali_database_up 0\n")
	require.NotContains(t, blind, "sekali_uncertain_operations")
}

package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/stats"
)

func TestEveryReviewReasonIsExplained(t *testing.T) {
	for _, reason := range operation.Reasons() {
		assert.NotEmpty(t, meanings[reason], reason)
	}
}

func TestAmountsAreGroupedInThrees(t *testing.T) {
	for decimal, want := range map[string]string{"0.125": "0.125", "500": "500", "1000.50": "1 000.50", "150000000": "150 000 000"} {
		assert.Equal(t, strings.ReplaceAll(want, " ", "\u202f"), amount(decimal))
	}
}

func TestAnEmptyPasswordOpensNothing(t *testing.T) {
	response := httptest.NewRecorder()
	guard("", http.NotFoundHandler()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Equal(t, http.StatusUnauthorized, response.Code)
}

func TestBarsStackToScale(t *testing.T) {
	c := plot([]stats.Day{
		{Date: "2027-01-01"},
		{Date: "2027-01-02", Requests: 9000, Replayed: 2000, DuplicateCallbacks: 1000},
	})
	assert.Equal(t, label{plotBottom - plotHeight, "4,000"}, c.Grid[gridSteps])
	require.Len(t, c.Bars, 2)
	assert.InDelta(t, plotHeight/2, c.Bars[0].Height, 0.01)
	assert.InDelta(t, plotBottom-plotHeight*3/4, c.Bars[1].Y, 0.01)
	assert.Equal(t, "2027-01-02, duplicate callbacks: 1,000", c.Bars[1].Title)

	empty := plot([]stats.Day{{Date: "2027-01-01"}})
	assert.Empty(t, empty.Bars)
	assert.Equal(t, "4", empty.Grid[gridSteps].Text)
}

package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/stats"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

func TestEveryReviewReasonIsExplained(t *testing.T) {
	for _, reason := range operation.Reasons() {
		assert.NotEmpty(t, reasonExplanations[reason], reason)
	}
}

func TestAmountsAreGroupedInThrees(t *testing.T) {
	for decimal, want := range map[string]string{"0.125": "0.125", "500": "500", "-500": "-500", "-150000": "-150 000", "1000.50": "1 000.50", "150000000": "150 000 000"} {
		assert.Equal(t, strings.ReplaceAll(want, " ", "\u202f"), groupDigits(decimal))
	}
}

func TestTheMainAmountIsWhatTheGatewayMoved(t *testing.T) {
	requested, less, foreign := money.Major(500_000, "IDR"), money.Major(200_000, "IDR"), money.Major(30, "USD")
	for _, c := range []struct {
		status         operation.Status
		reported, want money.Money
	}{
		{operation.Succeeded, less, less},
		{operation.Reversed, less, less},
		{operation.Succeeded, foreign, foreign},
		{operation.Succeeded, money.Money{}, requested},
		{operation.Uncertain, less, requested},
	} {
		op := &operation.Operation{Status: c.status, Amount: requested, Main: operation.TransactionRef{Attempt: 1, ID: "t"}}
		op.Attempts = []operation.Attempt{{Transactions: []operation.TrackedTransaction{{ID: "t", Amount: c.reported}}}}
		assert.Equal(t, c.want, sumsOf(op).Main, c)
	}
}

func TestTenantsOfOneNameAreToldApart(t *testing.T) {
	all := tenantsOf([]store.Tenant{
		{ID: "ten_aaaaaaaa", Name: "Toko", Live: true}, {ID: "ten_bbbbbbbb", Name: "Toko"}, {ID: "ten_cccccccc", Name: "Toko"},
	})
	assert.Equal(t, "Toko", all.Name("ten_aaaaaaaa"))
	assert.Equal(t, "Toko (sandbox) ten_bbbbbb", all.Name("ten_bbbbbbbb"))
}

func TestAnEmptyPasswordOpensNothing(t *testing.T) {
	response := httptest.NewRecorder()
	requirePassword("", http.NotFoundHandler()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Equal(t, http.StatusUnauthorized, response.Code)
}

func TestBarsStackToScale(t *testing.T) {
	c := plot([]stats.Day{
		{Date: "2027-01-01"},
		{Date: "2027-01-02", Requests: 9000, Replayed: 2000, DuplicateCallbacks: 1000},
	})
	assert.Equal(t, label{0, "4k"}, c.Grid[gridSteps])
	require.Len(t, c.Bars, 2)
	assert.InDelta(t, 50, c.Bars[0].Height, 0.01)
	assert.InDelta(t, 25, c.Bars[1].Y, 0.01)
	assert.Equal(t, "2027-01-02, duplicate callbacks: 1,000", c.Bars[1].Title)

	empty := plot([]stats.Day{{Date: "2027-01-01"}})
	assert.Empty(t, empty.Bars)
	assert.Equal(t, "4", empty.Grid[gridSteps].Text)
}

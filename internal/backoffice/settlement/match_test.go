package settlement

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/store"
)

func idr(minor int64) money.Money { return money.Money{Minor: minor, Currency: "IDR"} }

func TestRowSurvivesTheTemporaryFile(t *testing.T) {
	r := row{
		owner: "pay_a", Line: 7, Key: "key", Type: ledger.Refund, Reference: "a, b", GatewayID: "refund", PaymentGatewayID: "payment",
		Amount: idr(-5), Fee: money.Money{Minor: -2, Currency: "USD"}, Tax: idr(1), OccurredAt: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC),
	}
	assert.Equal(t, r, decodeRow(r.encode()))
}

func TestRefundRowWithoutIDPrefersARefundThatNoRowHasShown(t *testing.T) {
	refund := func(id string) movement {
		return movement{Type: ledger.Refund, Object: "ref_a", GatewayID: id, Amount: idr(-100)}
	}
	rows := []row{{Line: 2, Key: "today", Type: ledger.Refund, Amount: idr(-100)}}
	b := &books{movements: []movement{refund("1")}, settled: []store.SettledMovement{{Movement: "refund/1", RowKey: "yesterday"}}}

	assert.Equal(t, ledger.MissingHere, matchRows(rows, b, false)[0].differs, "it may be a refund that Sekali has not heard of")
	assert.Equal(t, "1", matchRows(rows, b, true)[0].movement.GatewayID, "the gateway has no other refund")
	b.movements = append(b.movements, refund("2"))
	assert.Equal(t, "2", matchRows(rows, b, true)[0].movement.GatewayID)
}

func TestDisputeRowsAreSummedInTheOrderOfTime(t *testing.T) {
	for name, test := range map[string]struct {
		amounts []int64
		taken   int64
	}{
		"won":                           {[]int64{-100, 100}, 0},
		"won in part":                   {[]int64{-100, 40}, -60},
		"second chargeback":             {[]int64{-100, 100, -100}, -100},
		"first chargeback is not known": {[]int64{100, -100}, -100},
	} {
		var rows []row
		for day, amount := range test.amounts {
			rows = append([]row{{Type: ledger.Dispute, Amount: idr(amount), OccurredAt: time.Time{}.AddDate(0, 0, day)}}, rows...)
		}
		taken, _ := takenByDisputes(rows, &books{})
		assert.Equal(t, idr(test.taken), taken, name)
	}
}

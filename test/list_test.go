package test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

func TestListsFilterAndPage(t *testing.T) {
	s := parallelShop(t)
	var made []merchant.Payment
	for i, method := range []merchant.Method{
		merchant.Card("a"), merchant.Card("deny"), merchant.VirtualAccount("bca"), merchant.Card("b"), merchant.Card("c"),
	} {
		made = append(made, s.send(merchant.NewOrder(fmt.Sprintf("INV/%d '%%", i), method).Pay(fmt.Sprint(i)).Waiting(60), http.StatusCreated))
	}
	jakarta := made[2].CreatedAt.In(time.FixedZone("WIB", 7*3600)).Format(time.RFC3339Nano) // its "+" is left unescaped
	for query, want := range map[string][]int{
		"limit=2":                  {4, 3, 2, 1, 0},
		"status=succeeded&limit=1": {4, 3, 0},
		"order_id=" + url.QueryEscape("INV/1 '%"): {1},
		"created_after=" + jakarta:                {4, 3, 2},
		"created_before=" + jakarta:               {1, 0},
		"paid_after=2020-01-01T00:00:00Z":         {4, 3, 0},
		"paid_before=2020-01-01T00:00:00Z":        nil,
		"needs_review=true":                       nil,
	} {
		var wantIDs, gotIDs []string
		for _, i := range want {
			wantIDs = append(wantIDs, made[i].ID)
		}
		for _, payment := range s.list[merchant.Payment]("/v1/payments?" + query) {
			gotIDs = append(gotIDs, payment.ID)
		}
		assert.Equal(t, wantIDs, gotIDs, query)
	}

	events := s.list[merchant.Event]("/v1/events?limit=2")
	changes := slices.DeleteFunc(slices.Clone(events), func(event merchant.Event) bool { return event.Type == "order.paid" })
	require.Len(t, changes, len(made))
	for i, event := range changes {
		assert.Equal(t, made[i], event.Data)
	}
	assert.Len(t, s.list[merchant.Event]("/v1/events?type=payment.succeeded"), 3)
	assert.Len(t, s.list[merchant.Event]("/v1/events?type=order.paid"), 3)
	assert.Equal(t, events[3:], s.list[merchant.Event]("/v1/events?cursor="+events[2].ID))
	assert.Equal(t, s.timeline(made[0].ID)[:4], merchant.Timeline(s.list[merchant.Entry]("/v1/payments/" + made[0].ID + "/timeline?limit=1"))[:4])
}

func TestBadListParameterIsNamed(t *testing.T) {
	s := parallelShop(t)
	for path, param := range map[string]string{
		"/v1/payments?status=paid":              "status",
		"/v1/payments?orderid=1":                "orderid",
		"/v1/payments?order_id=":                "order_id",
		"/v1/payments?order_id=a%00":            "order_id",
		"/v1/payments?order_id=a&order_id=b":    "order_id",
		"/v1/payments?created_after=2027-01-02": "created_after",
		"/v1/payments?limit=0":                  "limit",
		"/v1/payments?cursor=nonsense":          "cursor",
		"/v1/events?type=payment.paid":          "type",
		"/v1/events?type=payment.*":             "type",
		"/v1/events?cursor=evt_pay_abc_1":       "cursor",
	} {
		assert.Equal(t, param, s.refused(get(path), http.StatusBadRequest, "invalid_request").Param, path)
	}
	s.refused(get("/v1/payments/%00%ff"), http.StatusNotFound, "not_found")
}

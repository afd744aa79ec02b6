package midtrans

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	byReference = "GET /v2/att-7k2m/status"
	settled     = `"status_code":"200","transaction_status":"settlement"`
	expired     = `"status_code":"407","transaction_status":"expire"`
)

func query(known, hinted []string) gateway.Query {
	return gateway.Query{Kind: operation.Charge, Reference: reference, Details: operation.Details{Method: qris}, KnownIDs: known, HintedIDs: hinted}
}

func summary(transactions []operation.Transaction) []string {
	var lines []string
	for _, t := range transactions {
		lines = append(lines, t.ID+" "+string(t.Status))
	}
	return lines
}

func TestOnlyMidtranssOwn404IsNotFound(t *testing.T) {
	const notFound = `{"status_code":"404","status_message":"Transaction doesn't exist."}`
	for reply, message := range map[canned]string{
		{404, notFound}:                         "",
		{200, notFound}:                         "",
		{404, `<html>Not Found</html>`}:         "HTTP 404 with an unreadable body",
		{404, `{"message":"no Route matched"}`}: "HTTP 404 with an unreadable body",
		{503, notFound}:                         "HTTP 503 with an unreadable body",
		{403, notFound}:                         "Midtrans 404: Transaction doesn't exist.",
		{200, `{}`}:                             "HTTP 200 with an unreadable body",
		{200, `{"status_code":"200"}`}:          "Midtrans 200",
		{200, `{"status_code":"500"}`}:          "Midtrans 500",
		{200, body("other", "tx-1", settled)}:   "reply is not for this order",
		{200, ours(`"status_code":"200","transaction_status":"parked"`)}:   "reply with an unknown status: parked",
		{401, `{"status_code":"401","status_message":"Unknown test-key"}`}: "Midtrans 401: Unknown ***",
	} {
		found, err := newFake(t, map[string]canned{byReference: reply}).Read(t.Context(), query(nil, nil))
		assert.Empty(t, found)
		if message == "" {
			assert.NoError(t, err)
		} else {
			assert.EqualError(t, err, message)
		}
	}
}

func TestReadAsksOnceForEachTransaction(t *testing.T) {
	f := newFake(t, map[string]canned{
		byReference:           {200, body(reference, "tx-3", pending)},
		"GET /v2/tx-1/status": {407, body(reference, "tx-1", expired)},
		"GET /v2/tx-2/status": {200, body(reference, "tx-2", settled)},
	})

	found, err := f.Read(t.Context(), query([]string{"tx-3", "tx-1"}, []string{"tx-1", "tx-2", "tx-2", reference, "tx-9"}))

	require.NoError(t, err)
	assert.Equal(t, []string{"tx-3 pending", "tx-1 expired", "tx-2 succeeded"}, summary(found))
	assert.Equal(t, []string{byReference, "GET /v2/tx-1/status", "GET /v2/tx-2/status", "GET /v2/tx-9/status"}, f.lines())
}

func TestOneFailedRequestFailsTheRead(t *testing.T) {
	f := newFake(t, map[string]canned{"GET /v2/tx-1/status": {502, "Bad Gateway"}})
	for _, q := range []gateway.Query{query([]string{"tx-1"}, nil), query(nil, []string{"tx-1"})} {
		_, err := f.Read(t.Context(), q)
		assert.EqualError(t, err, "HTTP 502 with an unreadable body")
	}
}

func TestAClaimThatCannotBeReadDoesNotHideAPayment(t *testing.T) {
	f := newFake(t, map[string]canned{byReference: {200, ours(settled)}, "GET /v2/tx-2/status": {502, "Bad Gateway"}})
	found, err := f.Read(t.Context(), query(nil, []string{"tx-2"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"tx-1 succeeded"}, summary(found))
}

func TestAReplyWhoseOrderIDIsItsTransactionID(t *testing.T) {
	quirk := canned{200, body("tx-1", "tx-1", settled)}
	byID := newFake(t, map[string]canned{"GET /v2/tx-1/status": quirk})

	found, err := newFake(t, map[string]canned{byReference: quirk}).Read(t.Context(), query(nil, nil))
	require.NoError(t, err)
	assert.Equal(t, []string{"tx-1 succeeded"}, summary(found), "by reference")

	found, err = byID.Read(t.Context(), query([]string{"tx-1"}, nil))
	require.NoError(t, err)
	assert.Equal(t, []string{"tx-1 succeeded"}, summary(found), "by a known ID")

	found, err = byID.Read(t.Context(), query(nil, []string{"tx-1"}))
	require.NoError(t, err)
	assert.Empty(t, found, "by a claimed ID")
}

func TestAnotherOrdersTransactionIsNeverReturned(t *testing.T) {
	f := newFake(t, map[string]canned{
		byReference:            {200, ours(pending)},
		"GET /v2/tx-8/status":  {200, body("other", "tx-8", settled)},
		"GET /v2/other/status": {200, body("other", "tx-8", settled)},
	})

	found, err := f.Read(t.Context(), query(nil, []string{"tx-8", "other"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"tx-1 pending"}, summary(found))

	_, err = f.Read(t.Context(), query([]string{"tx-8"}, nil))
	assert.EqualError(t, err, "reply is not for this order")
}

func TestAnIDCannotSteerTheRequest(t *testing.T) {
	hostile := []string{"", ".", "..", "tx-1/cancel?", "../v1/balance", "a%2Fb", "a#b", "a\n", strings.Repeat("a", 129)}
	f := newFake(t, nil)

	found, err := f.Read(t.Context(), query(nil, hostile))
	require.NoError(t, err)
	assert.Empty(t, found)
	for _, id := range hostile {
		_, err := f.Close(t.Context(), query(nil, nil), id)
		assert.EqualError(t, err, "invalid order or transaction ID")
	}
	assert.Equal(t, []string{byReference}, f.lines())
}

func TestCloseExpiresByTransactionID(t *testing.T) {
	for _, status := range []int{200, 407} {
		f := newFake(t, map[string]canned{"POST /v2/tx-1/expire": {status, ours(expired)}})

		closed, err := f.Close(t.Context(), query(nil, nil), "tx-1")

		require.NoError(t, err)
		assert.Equal(t, operation.Transaction{ID: "tx-1", Status: operation.Expired, Amount: rp75000}, closed)
		require.Len(t, f.received(), 1)
		assert.NotContains(t, f.received()[0].header, "Idempotency-Key")
	}
}

func TestCloseFailsWithoutMidtranssConfirmation(t *testing.T) {
	for reply, message := range map[canned]string{
		{200, `{"status_code":"412","status_message":"Cannot modify"}`}: "Midtrans 412: Cannot modify",
		{404, `{"status_code":"404"}`}:                                  "Midtrans 404",
		{407, `Proxy Authentication Required`}:                          "HTTP 407 with an unreadable body",
		{200, body(reference, "tx-2", expired)}:                         "reply is for another transaction",
		{200, body("other", "tx-1", expired)}:                           "reply is not for this order",
	} {
		_, err := newFake(t, map[string]canned{"POST /v2/tx-1/expire": reply}).Close(t.Context(), query(nil, nil), "tx-1")
		assert.EqualError(t, err, message)
	}
}

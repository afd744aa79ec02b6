package test

import (
	"encoding/hex"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/sekali/sekali/internal/devstack/merchant"
	"github.com/sekali/sekali/internal/simulator"
)

func TestAnotherTenantsPaymentDoesNotExist(t *testing.T) {
	s, other := parallelShop(t), newShop(t)
	id := s.create(savedCard()).ID
	for _, request := range []merchant.Request{get("/v1/payments/" + id), get("/v1/payments/" + id + "/timeline"), refresh(id)} {
		other.refused(request, http.StatusNotFound, "not_found")
	}
	assert.Empty(t, list[merchant.Payment](other, "/v1/payments?order_id=INV-1"))
	assert.Empty(t, other.events(id))
}

func TestKeysAllowOnlyTheirScopes(t *testing.T) {
	s := parallelShop(t)
	withKey := func(key string) *shop {
		other := *s
		other.api.APIKey = key
		return &other
	}
	reader := withKey(s.sekali("key", "create", "--tenant", s.ID, "--scopes", "read").APIKey)
	writer := withKey(s.sekali("key", "create", "--tenant", s.ID, "--scopes", "payments,refunds").APIKey)

	reader.refused(savedCard().Pay("key-1"), http.StatusForbidden, "forbidden")
	id := writer.create(savedCard()).ID
	writer.refused(get("/v1/payments/"+id), http.StatusForbidden, "forbidden")
	assert.Equal(t, id, reader.payment(id).ID)
	withKey("").refused(get("/v1/payments"), http.StatusUnauthorized, "unauthorized")
	withKey(s.APIKey+"x").refused(get("/v1/payments"), http.StatusUnauthorized, "unauthorized")
}

func TestSecretsAppearInNoLogResponseHistoryOrRow(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	order := merchant.NewOrder("INV-1", merchant.Card("planted-card-token"))
	order.Customer = merchant.Customer{Name: "Planted Payer", Email: "planted@example.com"}
	id := s.await(s.submit(order), "uncertain").ID

	var rows string // while the token is still kept
	require.NoError(t, database.QueryRow(t.Context(), `SELECT concat(
		(SELECT string_agg(o::text, '') FROM operations o WHERE tenant_id = $1 AND sealed_token IS NOT NULL),
		(SELECT string_agg(a::text, '') FROM gateway_accounts a WHERE tenant_id = $1),
		(SELECT string_agg(k::text, '') FROM api_keys k WHERE tenant_id = $1))`, s.ID).Scan(&rows))
	require.Contains(t, rows, id)
	require.NoError(t, stack.Simulator.RemoveFault(outage))

	var history, responses string
	for _, event := range s.history(s.workflowID(id)) {
		encoded, err := proto.Marshal(event)
		require.NoError(t, err)
		history += string(encoded)
	}
	for _, request := range []merchant.Request{order.Pay("key-1"), get("/v1/payments"), get("/v1/events"), get("/v1/payments/" + id + "/timeline")} {
		responses += string(s.do(request).Body)
	}
	for place, text := range map[string]string{"rows": rows, "history": history, "responses": responses, "logs": s.logs()} {
		require.Contains(t, text, id, place)
		for _, secret := range []string{order.Method.Token, s.ServerKey, s.APIKey, stack.MasterKey} {
			assert.NotContains(t, text, secret, place)
			assert.NotContains(t, text, hex.EncodeToString([]byte(secret)), place)
		}
	}
	assert.NotContains(t, history+s.logs(), "lanted", "customer data")

	var kept bool
	require.NoError(t, database.QueryRow(t.Context(), "SELECT sealed_token IS NOT NULL FROM operations WHERE id = $1", id).Scan(&kept))
	assert.False(t, kept, "the token is erased once it is of no more use")
}

func TestAdministrationRefusesMistakesByName(t *testing.T) {
	s := parallelShop(t)
	add := []string{"gateway", "add", "--tenant", s.ID, "--provider", "midtrans", "--credentials-file"}
	for message, args := range map[string][]string{
		"--scopes":           {"key", "create", "--tenant", s.ID, "--scopes", "read,admin"},
		"there is no tenant": {"key", "create", "--tenant", "ten_nobody", "--scopes", "read"},
		"server_key":         append(add[:7:7], s.file(`{}`)),
		"--base-url":         append(add[:7:7], s.file(`{"server_key": "SB-Mid-server-a"}`), "--base-url", "localhost:80"),
	} {
		_, err := stack.Sekali(t.Context(), args...)
		assert.ErrorContains(t, err, message)
	}
	_, err := stack.Serve(t.Context(), []string{"SEKALI_MASTER_KEY=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="})
	assert.ErrorContains(t, err, "SEKALI_MASTER_KEY is not the key")
	_, err = stack.Sekali(t.Context(), "migrate")
	assert.NoError(t, err, "migrate is safe to repeat")
}

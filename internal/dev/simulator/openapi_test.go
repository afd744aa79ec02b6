package simulator_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var pathParameter = regexp.MustCompile(`\{[^}]*\}`)

// loadSpec reads a provider's own OpenAPI file, which is kept beside the repository.
func loadSpec(t *testing.T, name string) *openapi3.T {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "shared", "providers", "specs", name))
	if os.IsNotExist(err) {
		t.Skipf("the provider's OpenAPI file is not in this repository, and ../shared/providers/specs/%s is absent", name)
	}
	require.NoError(t, err)
	spec, err := openapi3.NewLoader().LoadFromData(data)
	require.NoError(t, err)
	return spec
}

func conforms(schema *openapi3.SchemaRef, raw string) error {
	var value any
	if err := json.Unmarshal([]byte(raw), &value); err != nil {
		return err
	}
	return schema.Value.VisitJSON(value, openapi3.MultiErrors())
}

// replySchema finds the schema for a reply, or nil if the spec lacks its path.
func replySchema(t *testing.T, spec *openapi3.T, method, route string, status int) *openapi3.SchemaRef {
	for pattern, item := range spec.Paths.Map() {
		if matched, _ := path.Match(pathParameter.ReplaceAllString(pattern, "*"), route); matched {
			response := item.GetOperation(method).Responses.Status(status)
			require.NotNil(t, response, "%s %s never answers %d", method, pattern, status)
			return response.Value.Content.Get("application/json").Schema
		}
	}
	return nil
}

// checkReplies holds each of a client's replies against the spec that has its path.
func checkReplies(t *testing.T, c *client, prefix string, specs ...*openapi3.T) {
	c.check = func(r *http.Request, d document) {
		route := strings.TrimPrefix(r.URL.Path, prefix)
		if route == "/v1/oauth2/token" {
			return // In no file that we have.
		}
		for _, spec := range specs {
			if schema := replySchema(t, spec, r.Method, route, d.status); schema != nil {
				assert.NoError(t, conforms(schema, d.raw), "%s: %s", route, d.raw)
				return
			}
		}
		assert.Fail(t, "no spec has this path", route)
	}
}

func TestAdyenAgreesWithItsOpenAPIFiles(t *testing.T) {
	t.Parallel()
	checkout, webhooks := loadSpec(t, "adyen/CheckoutService-v72.json"), loadSpec(t, "adyen/Webhooks-v1.json")
	require.Error(t, conforms(checkout.Components.Schemas["PaymentResponse"], `{"resultCode":"Paid"}`), "the check can fail")
	// Adyen's file forbids the signature that its documentation puts on every webhook.
	for _, schema := range webhooks.Components.Schemas {
		if data := schema.Value.Properties["additionalData"]; data != nil && data.Value.Properties != nil {
			data.Value.WithProperty("hmacSignature", openapi3.NewStringSchema())
		}
	}
	for name, scenario := range adyenScenarios {
		t.Run(name, func(t *testing.T) {
			c := newAdyen(t)
			checkReplies(t, c, "/adyen/v72", checkout)
			c.checkWebhook = func(d document) {
				hook := webhooks.Webhooks["/"+d.at(adyenItem+"eventCode")]
				require.NotNil(t, hook, d.raw)
				assert.NoError(t, conforms(hook.Post.RequestBody.Value.Content.Get("application/json").Schema, d.raw), d.raw)
			}
			scenario(t, c)
		})
	}
}

func TestPayPalAgreesWithItsOpenAPIFiles(t *testing.T) {
	t.Parallel()
	orders, payments := loadSpec(t, "paypal-2.32/checkout_orders_v2.json"), loadSpec(t, "paypal-2.32/payments_payment_v2.json")
	disputes := loadSpec(t, "paypal-2.32/customer_disputes_v1.json")
	// The files do not describe a webhook's envelope.
	resources := map[string]*openapi3.SchemaRef{
		"checkout-order": orders.Components.Schemas["order"], "authorization": payments.Components.Schemas["authorization-2"],
		"capture": payments.Components.Schemas["capture-2"], "refund": payments.Components.Schemas["refund"],
		"dispute": disputes.Components.Schemas["dispute"],
	}
	require.Error(t, conforms(resources["capture"], `{"status":"PAID"}`), "the check can fail")
	for name, scenario := range paypalScenarios {
		t.Run(name, func(t *testing.T) {
			c := newPayPal(t)
			checkReplies(t, c, "/paypal", orders, payments, disputes)
			c.checkWebhook = func(d document) {
				var event struct{ Resource json.RawMessage }
				require.NoError(t, json.Unmarshal([]byte(d.raw), &event))
				assert.NoError(t, conforms(resources[d.at("resource_type")], string(event.Resource)), d.raw)
			}
			scenario(t, c)
		})
	}
}

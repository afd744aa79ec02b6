package paypal

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// specPaths reads PayPal's own OpenAPI files, which are kept beside the repository.
func specPaths(t *testing.T) *openapi3.Paths {
	paths := openapi3.NewPaths()
	for _, name := range []string{"checkout_orders_v2.json", "payments_payment_v2.json"} {
		data, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "shared", "providers", "specs", "paypal", name))
		if os.IsNotExist(err) {
			t.Skipf("PayPal's OpenAPI files are not in this repository, and ../shared/providers/specs/paypal/%s is absent", name)
		}
		require.NoError(t, err)
		spec, err := openapi3.NewLoader().LoadFromData(data)
		require.NoError(t, err)
		for path, item := range spec.Paths.Map() {
			paths.Set(path, item)
		}
	}
	return paths
}

// unknownFields lists what a schema does not name. The files allow any field, so a misspelt one would pass.
func unknownFields(schema *openapi3.Schema, value any) []string {
	var unknown []string
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			unknown = append(unknown, unknownFields(schema.Items.Value, element)...)
		}
	case map[string]any:
		for name, field := range value {
			if property := propertyOf(schema, name); property != nil {
				unknown = append(unknown, unknownFields(property, field)...)
			} else {
				unknown = append(unknown, name)
			}
		}
	}
	return unknown
}

func propertyOf(schema *openapi3.Schema, name string) *openapi3.Schema {
	if property := schema.Properties[name]; property != nil {
		return property.Value
	}
	for _, part := range schema.AllOf {
		if property := propertyOf(part.Value, name); property != nil {
			return property
		}
	}
	return nil
}

func TestRequestsAgreeWithPayPalsOpenAPIFiles(t *testing.T) {
	paths := specPaths(t)
	require.Error(t, paths.Find(ordersPath).Post.RequestBody.Value.Content.Get("application/json").Schema.Value.
		VisitJSON(map[string]any{"intent": "SALE"}), "the check can fail")
	type sent struct {
		method, path string
		body         []byte
	}
	requests := make(chan sent, 1)
	g := serve(t, func(r *http.Request) (int, string) {
		body, _ := io.ReadAll(r.Body)
		requests <- sent{r.Method, strings.NewReplacer("O1", "{id}", "H1", "{id}").Replace(r.URL.Path), body}
		return 500, ""
	})
	everything := operation.Details{
		Method: operation.Method{Type: operation.Card, ThreeDS: true}, ManualCapture: true,
		Description: strings.Repeat("Kopi\n", 40), ReturnURL: "https://shop.example/back",
	}
	wallet := operation.Details{Method: operation.Method{Type: operation.PayPal}, ReturnURL: everything.ReturnURL}
	unknown := map[string]bool{}
	for _, call := range []gateway.Call{
		callOn(operation.Charge, ""), callOn(operation.Charge, charge), callOn(operation.Charge, complete),
		callOn(operation.Capture, ""), callOn(operation.Cancel, ""), callOn(operation.Refund, ""),
	} {
		for _, call.Details = range []operation.Details{card, everything, wallet} {
			g.Send(t.Context(), call)
			require.Len(t, requests, 1)
			r := <-requests
			require.NotNil(t, paths.Find(r.path), r.path)
			declared := paths.Find(r.path).GetOperation(r.method).RequestBody
			if declared == nil {
				assert.Empty(t, r.body, r.path)
				continue
			}
			var value any
			require.NoError(t, json.Unmarshal(r.body, &value))
			schema := declared.Value.Content.Get("application/json").Schema.Value
			require.NoError(t, schema.VisitJSON(value, openapi3.VisitAsRequest()), "%s %s", r.path, r.body)
			for _, name := range unknownFields(schema, value) {
				unknown[name] = true
			}
		}
	}
	assert.Equal(t, map[string]bool{"verification": true}, unknown, "only the request for 3DS is missing from the files")
}

package paypal

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

var pathParameter = regexp.MustCompile(`\{[^}]*\}`)

// specPaths reads PayPal's own OpenAPI files, which are kept beside the repository.
func specPaths(t *testing.T, folder string) *openapi3.Paths {
	paths := openapi3.NewPaths()
	for _, name := range []string{"checkout_orders_v2.json", "payments_payment_v2.json"} {
		data, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "shared", "providers", "specs", folder, name))
		if os.IsNotExist(err) {
			t.Skipf("PayPal's OpenAPI files are not in this repository, and ../shared/providers/specs/%s/%s is absent", folder, name)
		}
		require.NoError(t, err)
		spec, err := openapi3.NewLoader().LoadFromData(data)
		require.NoError(t, err)
		for path, item := range spec.Paths.Map() {
			paths.Set(pathParameter.ReplaceAllString(path, "{id}"), item)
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
			unknown = append(unknown, unknownFields(itemsOf(schema), element)...)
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

func itemsOf(schema *openapi3.Schema) *openapi3.Schema {
	if schema.Items == nil {
		return itemsOf(schema.AllOf[0].Value)
	}
	return schema.Items.Value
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
	paths := specPaths(t, "paypal-2.32")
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
		Description: strings.Repeat("Kopi\n", 40), ReturnURL: "https://shop.example/é",
	}
	wallet := operation.Details{Method: operation.Method{Type: operation.PayPal}, ReturnURL: everything.ReturnURL}
	unknown := map[string]bool{}
	for _, call := range []gateway.Call{
		callOn(operation.Charge, ""), callOn(operation.Charge, chargeCall), callOn(operation.Charge, completeCall),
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
			require.NoError(t, schema.VisitJSON(value), "%s %s", r.path, r.body)
			for _, name := range unknownFields(schema, value) {
				unknown[name] = true
			}
		}
	}
	assert.Empty(t, unknown)
}

// issuesOf returns the description of each issue that a reply's examples or schema name.
func issuesOf(t *testing.T, media *openapi3.MediaType) map[string]string {
	issues := map[string]string{}
	for _, example := range media.Examples {
		raw, err := json.Marshal(example.Value.Value)
		require.NoError(t, err)
		var body struct {
			Details []errorDetail `json:"details"`
		}
		require.NoError(t, json.Unmarshal(raw, &body))
		for _, detail := range body.Details {
			issues[string(detail.Issue)] = string(detail.Description)
		}
	}
	var walk func(*openapi3.SchemaRef)
	walk = func(ref *openapi3.SchemaRef) {
		if ref == nil {
			return
		}
		schema := ref.Value
		if name := schema.Properties["issue"]; name != nil && len(name.Value.Enum) == 1 {
			description := ""
			if declared := schema.Properties["description"]; declared != nil {
				description = fmt.Sprint(declared.Value.Enum...)
			}
			issues[fmt.Sprint(name.Value.Enum[0])] = description
		}
		for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, openapi3.SchemaRefs{schema.Items, schema.Properties["details"]}) {
			walk(part)
		}
	}
	walk(media.Schema)
	return issues
}

// soundsDone matches PayPal's descriptions of something that has happened or is happening.
var soundsDone = regexp.MustCompile(`(?i)already|previously (been )?(captured|voided|used)|in progress|duplicate invoice|voided or completed|in the process`)

// Version 2.32 names issues only in examples. The files of 2024 list them all, so both are read.
func TestEveryIssueInPayPalsOpenAPIFilesIsARefusalUnlessMoneyMayHaveMoved(t *testing.T) {
	// A refund made in the dashboard causes this one too, so waiting would never end. A read comes first.
	refusals := []string{"CAPTURE_FULLY_REFUNDED"}
	// These are about fields that Sekali never sends, and only their names sound as if money has moved.
	neverMet := regexp.MustCompile(`PREVIOUS_(TRANSACTION_)?REFERENCE|DUPLICATE_REFERENCE_ID|VAULT_INSTRUCTION_DUPLICATED|AGREEMENT_ALREADY`)
	seen := map[string]operation.Outcome{}
	for _, folder := range []string{"paypal-2.32", "paypal"} {
		paths := specPaths(t, folder)
		for _, path := range []string{
			ordersPath, ordersPath + "/{id}/capture", ordersPath + "/{id}/authorize",
			authorizationsPath + "/{id}/capture", authorizationsPath + "/{id}/void", capturesPath + "/{id}/refund",
		} {
			for code, response := range paths.Value(path).Post.Responses.Map() {
				status, _ := strconv.Atoi(code)
				if status/100 != 4 || response.Value.Content.Get("application/json") == nil {
					continue
				}
				for name, description := range issuesOf(t, response.Value.Content.Get("application/json")) {
					outcome := gateway.ReplyForError(readError(gateway.Response{Status: status, Body: []byte(issue(name))}, nil)).Outcome
					switch seen[name] = outcome; {
					case neverMet.MatchString(name):
					case (status == http.StatusConflict || soundsDone.MatchString(description)) && !slices.Contains(refusals, name):
						assert.Contains(t, []operation.Outcome{operation.Conflict, operation.Unknown}, outcome, "%s: %s", name, description)
					default:
						assert.Equal(t, operation.Refused, outcome, "%s: %s", name, description)
					}
				}
			}
		}
	}
	t.Logf("%d issues", len(seen))
	assert.Equal(t, operation.Refused, seen["PAYMENT_DENIED"], "the examples were read")
	assert.Equal(t, operation.Unknown, seen["ORDER_COMPLETION_IN_PROGRESS"], "the schemas were read")
}

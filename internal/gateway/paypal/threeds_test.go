package paypal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/operation"
)

var withThreeDS = operation.Details{Method: operation.Method{Type: operation.Card, ThreeDS: true}, ReturnURL: "https://shop.example/back"}

// authenticated adds a result, written as enrollment/authentication/liability, to an order.
func authenticated(result, order string) string {
	parts := strings.Split(result, "/")
	return fmt.Sprintf(`{"payment_source":{"card":{"authentication_result":{"liability_shift":%q,
		"three_d_secure":{"enrollment_status":%q,"authentication_status":%q}}}},%s`, parts[2], parts[0], parts[1], order[1:])
}

func TestThreeDSFollowsPayPalsTable(t *testing.T) {
	for result, goesOn := range map[string]bool{
		"Y/Y/POSSIBLE": true, "Y/Y/YES": true, "Y/A/POSSIBLE": true, "N//NO": true, "U//NO": true, "B//NO": true,
		"Y/N/NO": false, "Y/R/NO": false, "Y/U/UNKNOWN": false, "Y/U/NO": false, "Y/C/UNKNOWN": false, "Y//NO": false,
		"U//UNKNOWN": false, "//UNKNOWN": false, "Y/Y/UNKNOWN": false, "Y/Y/NO": false, "Y/Z/POSSIBLE": false,
	} {
		// A bank can ask for 3DS even when the merchant did not.
		for _, details := range []operation.Details{withThreeDS, card} {
			for _, status := range []string{"CREATED", "APPROVED", "PAYER_ACTION_REQUIRED"} {
				got := readBack(t, details, authenticated(result, orderJSON(status, "")))
				assert.Equal(t, goesOn, got.NeedsCall != "", "%s %s", result, status)
				if status != "PAYER_ACTION_REQUIRED" {
					assert.Equal(t, !goesOn, got.Failure.Code == operation.Declined, "%s %s", result, status)
				}
			}
		}
	}
}

func TestAPayerWhoIsStillInTheChallengeIsNotDeclined(t *testing.T) {
	for _, result := range []string{"Y/C/UNKNOWN", "Y//NO", "//"} {
		got := readBack(t, withThreeDS, authenticated(result, orderJSON("PAYER_ACTION_REQUIRED", "")))
		assert.Equal(t, operation.Pending, got.Status, result)
		assert.Empty(t, got.NeedsCall, result)
	}
}

func TestACardIsNotCapturedWithoutTheThreeDSThatWasAskedFor(t *testing.T) {
	got := readBack(t, withThreeDS, orderJSON("APPROVED", ""))
	assert.Equal(t, operation.Failed, got.Status)
	assert.Empty(t, got.NeedsCall)
}

func TestACardThatPayPalChargesWithoutTheThreeDSThatWasAskedForIsDoubted(t *testing.T) {
	paid := orderJSON("COMPLETED", listed("captures", "C1", "COMPLETED"))
	call := callOn(operation.Charge, chargeCall)
	call.Details = withThreeDS
	for result, doubted := range map[string]bool{"//": true, "Y/U/UNKNOWN": true, "Y/Y/YES": false, "N//NO": false} {
		got := answering(t, 201, authenticated(result, paid)).Send(t.Context(), call).Transaction
		assert.Equal(t, operation.Succeeded, got.Status, result)
		assert.Equal(t, doubted, got.GatewayUnsure, result)
	}
	assert.True(t, readBack(t, withThreeDS, authenticated("Y/U/UNKNOWN", paid)).GatewayUnsure, "also when the reply was lost")
}

package adyen

import (
	"context"
	"errors"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	// simulatorKeyPrefix starts the simulator's API keys. Adyen's own keys start with base64, which has no hyphen.
	simulatorKeyPrefix = "AQE-sim-"
	testShopper        = "sekali-verify"
)

var sandbox = gateway.Sandbox{
	CallbackStatuses: map[string]operation.Status{
		"AUTHORISATION": operation.Authorized, "AUTHORISATION false": operation.Failed,
		"CAPTURE": operation.Succeeded, "CANCELLATION": operation.Canceled,
		"REFUND": operation.Succeeded, "REFUND false": operation.Failed,
	},
	Recording: gateway.RecordingRules{
		Fields: strings.Fields(`pspReference paymentPspReference resultCode merchantReference reference status amount.value amount.currency
			refusalReasonCode action.type action.method errorCode errorType`),
		Credentials: `{"api_key": "example-api-key", "merchant_account": "ExampleECOM", "hmac_key": "0123456789ABCDEF0123456789ABCDEF"}`,
	},
}

// CheckSandbox relies on the address, because an API key does not show its mode. Any other address could be a proxy to live Adyen.
func (c *client) CheckSandbox() error {
	if !gateway.SameHost(c.baseURL, testURL) && !strings.HasPrefix(c.apiKey, simulatorKeyPrefix) {
		return errors.New("the base URL is not Adyen's test address, and an API key does not show whether it is live")
	}
	return nil
}

type storeCardRequest struct {
	MerchantAccount string        `json:"merchantAccount"`
	Shopper         string        `json:"shopperReference"`
	RecurringModel  string        `json:"recurringProcessingModel"`
	Card            encryptedCard `json:"paymentMethod"`
}

type encryptedCard struct {
	Type         string `json:"type"`
	Number       string `json:"encryptedCardNumber"`
	ExpiryMonth  string `json:"encryptedExpiryMonth"`
	ExpiryYear   string `json:"encryptedExpiryYear"`
	SecurityCode string `json:"encryptedSecurityCode"`
}

// TestCard stores Adyen's test card for a made-up shopper. In test mode, a value that starts with test_ counts as encrypted.
func (c *client) TestCard(ctx context.Context) (string, error) {
	stored, err := c.roundTrip(ctx, request[storeCardRequest]{path: "/storedPaymentMethods", body: storeCardRequest{
		MerchantAccount: c.merchantAccount, Shopper: testShopper, RecurringModel: "CardOnFile",
		Card: encryptedCard{"scheme", "test_4111111111111111", "test_03", "test_2030", "test_737"},
	}})
	if err != nil {
		return "", err
	}
	if !stored.StoredMethodID.IsID() {
		return "", errors.New("the reply has no usable ID for the stored card")
	}
	return testShopper + ":" + string(stored.StoredMethodID), nil
}

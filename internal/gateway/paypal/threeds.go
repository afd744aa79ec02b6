package paypal

import (
	"fmt"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// threeDSResult is zero if the order shows no result of 3DS.
// PayPal would charge a card whatever the result is, so Sekali must check the result itself.
type threeDSResult struct {
	Liability wire.Text `json:"liability_shift"`
	ThreeDS   struct {
		Enrollment wire.Text `json:"enrollment_status"`
		Status     wire.Text `json:"authentication_status"`
	} `json:"three_d_secure"`
}

func (o object) threeDSResult() threeDSResult { return o.Source.Value.Card.Result }

// passed follows PayPal's table of recommended actions. It returns false for any result that is not in the table:
// developer.paypal.com/docs/checkout/advanced/customize/3d-secure/response-parameters
func (a threeDSResult) passed() bool {
	shifted := a.Liability == "POSSIBLE" || a.Liability == "YES"
	switch a.ThreeDS.Status {
	case "Y", "A":
		return shifted || a.Liability == ""
	case "":
		// The card is not enrolled (N), its bank's system is down (U), or the bank bypassed 3DS (B).
		enrollment := a.ThreeDS.Enrollment
		return shifted || a.Liability == "NO" && (enrollment == "N" || enrollment == "U" || enrollment == "B")
	default:
		return false
	}
}

func (a threeDSResult) failed() bool { return a != threeDSResult{} && !a.passed() }

// inProgress reports whether the result shows a challenge that the payer has not finished.
func (a threeDSResult) inProgress() bool {
	status := a.ThreeDS.Status
	return status == "C" || status == "D" || status == "" && a.ThreeDS.Enrollment == "Y"
}

func (a threeDSResult) failure() operation.Failure {
	message := fmt.Sprintf("The card did not pass 3DS: enrollment_status %q, authentication_status %q, liability_shift %q.",
		a.ThreeDS.Enrollment, a.ThreeDS.Status, a.Liability)
	return operation.Failure{Code: operation.Declined, Message: gateway.Clean(message)}
}

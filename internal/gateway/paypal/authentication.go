package paypal

import (
	"fmt"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// authentication is the result of 3DS. It is zero if the order shows none.
// PayPal lets a card be charged whatever the result, so we must judge it.
type authentication struct {
	Liability wire.Text `json:"liability_shift"`
	ThreeDS   struct {
		Enrollment wire.Text `json:"enrollment_status"`
		Status     wire.Text `json:"authentication_status"`
	} `json:"three_d_secure"`
}

func (o object) authentication() authentication { return o.Source.Value.Card.Result }

// passed follows PayPal's table of recommended actions, and stops on anything that is not in it:
// developer.paypal.com/docs/checkout/advanced/customize/3d-secure/response-parameters
func (a authentication) passed() bool {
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

func (a authentication) failed() bool { return a != authentication{} && !a.passed() }

// inProgress reports whether the result is one that a challenge shows until the payer has finished it.
func (a authentication) inProgress() bool {
	status := a.ThreeDS.Status
	return status == "C" || status == "D" || status == "" && a.ThreeDS.Enrollment == "Y"
}

func (a authentication) failure() operation.Failure {
	message := fmt.Sprintf("The card did not pass 3DS: enrollment_status %q, authentication_status %q, liability_shift %q.",
		a.ThreeDS.Enrollment, a.ThreeDS.Status, a.Liability)
	return operation.Failure{Code: operation.Declined, Message: gateway.Clean(message)}
}

package paypal

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// card adds the words of a test token that only PayPal knows.
type card struct {
	wire.Card
	// Issue is the 422 with which the card is refused, as PayPal-Mock-Response forces one in the sandbox.
	Issue string `json:"issue,omitempty"`
	// Result is what the order shows once the payer is back from 3DS.
	Result authentication `json:"result,omitzero"`
}

type authentication struct {
	Liability string  `json:"liability_shift"`
	ThreeDS   threeDS `json:"three_d_secure"`
}

type threeDS struct {
	Enrollment string `json:"enrollment_status"`
	Status     string `json:"authentication_status,omitempty"`
}

// The results are rows of PayPal's table of 3DS response parameters.
var (
	authenticated = authentication{"POSSIBLE", threeDS{"Y", "Y"}}
	challenging   = authentication{"UNKNOWN", threeDS{"Y", "C"}}
	resultWords   = []struct {
		word   string
		result authentication
	}{
		{"unenrolled", authentication{"NO", threeDS{"N", ""}}},
		{"unavailable", authentication{"UNKNOWN", threeDS{"Y", "U"}}},
		{"wrongcode", authentication{"NO", threeDS{"Y", "N"}}},
	}
)

var issueWord = regexp.MustCompile(`issue-([A-Z_]+)`)

func readCard(token string, threeDSAsked bool) card {
	c := card{Card: wire.ReadCard(token)}
	if match := issueWord.FindStringSubmatch(token); match != nil {
		c.Issue, c.Fraud = match[1], true
	}
	if c.ThreeDS = c.ThreeDS || threeDSAsked; !c.ThreeDS {
		return c
	}
	c.Result = authenticated
	for _, r := range resultWords {
		if strings.Contains(token, r.word) {
			c.Result = r.result
		}
	}
	return c
}

func (c card) refusalIssue() string { return cmp.Or(c.Issue, "TRANSACTION_REFUSED") }

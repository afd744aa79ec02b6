package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// Result is how a check ended.
type Result string

const (
	Passed Result = "passed"
	Failed Result = "failed"
	// Skipped means that the check could not be tried, or could not tell.
	Skipped Result = "skipped"
)

// Check is the result of one check.
type Check struct {
	Name string `json:"name"`
	// Channel is empty for a check of the whole account. For a payout it is "payout/" and the bank's code.
	Channel string `json:"channel"`
	Result  Result `json:"result"`
	// Reason says why the check failed or was skipped.
	Reason string `json:"reason,omitempty"`
}

// Leftover is a test transaction that may still be payable, held or paid.
type Leftover struct {
	Channel   string `json:"channel"`
	Reference string `json:"reference"`
	// TransactionID and Status are empty if it is unknown whether the gateway has a transaction.
	TransactionID string           `json:"transaction_id,omitempty"`
	Status        operation.Status `json:"status,omitempty"`
	Reason        string           `json:"reason"`
}

// Report is everything that one run found.
type Report struct {
	Account  string  `json:"account"`
	Provider string  `json:"provider"`
	Checks   []Check `json:"checks"`
	// NotActivated lists the channels that the gateway refuses for this account.
	NotActivated []string   `json:"not_activated"`
	Leftovers    []Leftover `json:"not_cleaned_up"`
	// Recordings lists the files that were written.
	Recordings []string `json:"recordings,omitempty"`
}

// Count returns how many checks ended with the result.
func (r Report) Count(result Result) int {
	return len(slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Result != result }))
}

// skipError is the error of a check that could not be tried. Any other error means that the check failed.
type skipError struct{ reason string }

func (e skipError) Error() string { return e.reason }

func skip(format string, args ...any) error { return skipError{fmt.Sprintf(format, args...)} }

func isSkip(err error) bool {
	_, skipped := errors.AsType[skipError](err)
	return skipped
}

var errInterrupted = skip("the run was interrupted")

func checkOf(name, channel string, err error) Check {
	switch {
	case err == nil:
		return Check{name, channel, Passed, ""}
	case isSkip(err):
		return Check{name, channel, Skipped, err.Error()}
	default:
		return Check{name, channel, Failed, err.Error()}
	}
}

package settlement

import "time"

// habits are the facts about a provider's report that decide what a row, or the lack of one, means.
type habits struct {
	// lag is how long after a movement its row may still be missing from a report.
	lag time.Duration
	// listsByLastChange means that a row leaves a past period when it changes.
	listsByLastChange bool
	// noStatusCall means that the report is the only way to check what callbacks have said.
	noStatusCall bool
}

var providerHabits = map[string]habits{
	// Adyen settles a card payment about two working days after its capture.
	"adyen": {lag: 4 * 24 * time.Hour, noStatusCall: true},
	// Midtrans settles a card payment on the day after its capture.
	"midtrans": {lag: 36 * time.Hour},
	"paypal":   {lag: time.Hour},
	"stripe":   {lag: time.Hour},
	"xendit":   {lag: time.Hour, listsByLastChange: true},
}

func (r *run) habits() habits { return providerHabits[r.account.Provider] }

package check

import (
	"maps"
	"slices"

	"github.com/sekali/sekali/internal/devstack/merchant"
)

// Webhooks is what reached the receivers. It must be read before the events are.
type Webhooks struct {
	// Verified gives the type of each event that was acknowledged, by ID.
	Verified map[string]string
	// Rejected lists the IDs of requests with a wrong signature, or with another event in the body.
	Rejected []string
}

func (w *Webhooks) judge(events []merchant.Event) (found []Violation) {
	unlisted := maps.Clone(w.Verified)
	for _, event := range events {
		if w.Verified[event.ID] == event.Type {
			delete(unlisted, event.ID)
		} else {
			found = append(found, Violation{Kind: MissingWebhook, Guarantee: "G6", Detail: event.ID + " never reached its receiver", Heals: true})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unlisted)) {
		found = append(found, Violation{Kind: FalseWebhook, Guarantee: "G6", Detail: id + " was received, and the API has no such event"})
	}
	for _, id := range w.Rejected {
		found = append(found, Violation{Kind: FalseWebhook, Guarantee: "G6", Detail: id + " did not verify"})
	}
	return found
}

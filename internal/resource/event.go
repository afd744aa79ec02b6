package resource

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Event is a change as users see it.
type Event struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Sequence numbers the events of one object. A higher number is newer, except that a restore can set the count back.
	Sequence int             `json:"sequence"`
	Data     json.RawMessage `json:"data"`
}

// NewEvent returns a stored event as users see it.
func NewEvent(event store.Event) Event {
	return Event{ID: EventID(event.EventKey), Type: event.Type, Timestamp: event.CreatedAt.UTC(), Sequence: event.Sequence, Data: event.Data}
}

// EventID returns the ID by which users know an event.
func EventID(key store.EventKey) string {
	id := fmt.Sprintf("evt_%s_%d", key.OperationID, key.Sequence)
	if key.Position != 0 {
		id += fmt.Sprintf("_%d", key.Position)
	}
	return id
}

var eventIDForm = regexp.MustCompile(`^evt_([a-z]+_[a-z2-7]+)_([1-9][0-9]{0,8})(?:_([1-9][0-9]{15}))?$`)

// ParseEventID returns the key of the event that an ID names.
func ParseEventID(id string) (store.EventKey, bool) {
	parts := eventIDForm.FindStringSubmatch(id)
	if parts == nil {
		return store.EventKey{}, false
	}
	// eventIDForm allows only numbers that fit. A short ID has no position, so its position is parsed as zero.
	sequence, _ := strconv.Atoi(parts[2])
	position, _ := strconv.ParseInt(parts[3], 10, 64)
	return store.EventKey{OperationID: operation.ID(parts[1]), Sequence: sequence, Position: position}, true
}

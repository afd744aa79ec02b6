// Package workflows holds the deterministic part of Sekali: what happens next.
//
// PostgreSQL is the record and decides who may send, so a workflow decides
// nothing by its own state, and can be reset, terminated or started twice. Its history
// holds IDs and outcomes, never tokens, credentials or customer data.
package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/operation"
)

// Running workflows depend on these names.
const (
	TaskQueue = "sekali"
	// UpkeepQueue keeps the sweep from waiting behind the backlog that it is meant to find.
	UpkeepQueue = "sekali-upkeep"

	OperationWorkflow = "Operation"
	EndingWorkflow    = "Ending"
	SweepWorkflow     = "Sweep"

	SendActivity    = "Send"
	ReadActivity    = "ReadStatus"
	RecheckActivity = "Recheck"
	SweepActivity   = "WakeOverdue"

	// CallbackSignal says that a gateway's callback has been stored.
	CallbackSignal = "gateway-callback"
	// WakeSignal says that the record may have changed in some other way.
	WakeSignal = "wake"
	// RecheckSignal asks for a read now, due or not. Operators send it from Temporal UI.
	RecheckSignal = "recheck"
)

// The search attributes.
var (
	TenantAttribute  = temporal.NewSearchAttributeKeyKeyword("Tenant")
	OrderAttribute   = temporal.NewSearchAttributeKeyKeyword("OrderId")
	GatewayAttribute = temporal.NewSearchAttributeKeyKeyword("Gateway")
	StatusAttribute  = temporal.NewSearchAttributeKeyKeyword("PaymentStatus")
	ReviewAttribute  = temporal.NewSearchAttributeKeyBool("NeedsReview")
)

// Ref names an operation.
type Ref struct {
	Tenant string       `json:"tenant"`
	ID     operation.ID `json:"id"`
}

// WorkflowID is the ID of the operation's first workflow.
func (r Ref) WorkflowID() string { return r.Tenant + "/" + string(r.ID) }

// FollowUpID is the ID of the workflow that takes over once the first has closed.
func (r Ref) FollowUpID() string { return r.WorkflowID() + "/follow-up" }

// EndingID is the ID of the operation's Ending workflow.
func (r Ref) EndingID() string { return r.WorkflowID() + "/ending" }

// LastSeen is what a workflow last saw of the record. It decides nothing, but a
// record that knows less than this has been restored from a backup.
type LastSeen struct {
	// AcceptedAt is zero until the workflow has seen the record.
	AcceptedAt time.Time        `json:"accepted_at,omitzero"`
	Permits    int              `json:"permits,omitempty"`
	Status     operation.Status `json:"status,omitempty"`
}

// LastSeenOf returns what a workflow should remember of an operation.
func LastSeenOf(op *operation.Operation) LastSeen {
	return LastSeen{AcceptedAt: op.CreatedAt.UTC(), Permits: op.Attempts.Permits(), Status: op.Status}
}

// KnowsMoreThan reports whether it knows more than the record of an operation that has never been answered.
func (m LastSeen) KnowsMoreThan(op *operation.Operation) bool {
	return !m.AcceptedAt.IsZero() && (m.AcceptedAt.Before(op.CreatedAt) || m.Permits > op.Attempts.Permits() || m.Status.Definite())
}

// Input starts the loop, and each of its activities.
type Input struct {
	Ref
	LastSeen LastSeen `json:"memory,omitzero"`
	// Resume picks up from the record, with no first send.
	Resume bool `json:"resume,omitempty"`
}

// State is how an operation stands.
type State struct {
	Status      operation.Status `json:"status"`
	NeedsReview bool             `json:"needs_review,omitempty"`
}

// Plan is every activity's result: how the record stands, and what it calls for.
type Plan struct {
	State
	LastSeen LastSeen         `json:"memory,omitzero"`
	Next     operation.Action `json:"next"`
	Wait     time.Duration    `json:"wait,omitempty"`
	// Why explains it to an operator, in Markdown.
	Why string `json:"why,omitempty"`
}

// Package workflows has the Temporal workflows. Start with operation.go.
//
// PostgreSQL is the record, and it decides who may send. So a workflow can be reset, terminated or started twice
// without harm. Its history contains IDs and outcomes, never tokens, credentials or customer data.
package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/operation"
)

// Running workflows depend on these names.
const (
	TaskQueue = "sekali"
	// UpkeepQueue is separate, so that the sweep does not wait behind the backlog that it must find.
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

// Temporal UI can filter by these search attributes.
var (
	TenantAttribute  = temporal.NewSearchAttributeKeyKeyword("Tenant")
	OrderAttribute   = temporal.NewSearchAttributeKeyKeyword("OrderId")
	GatewayAttribute = temporal.NewSearchAttributeKeyKeyword("Gateway")
	StatusAttribute  = temporal.NewSearchAttributeKeyKeyword("PaymentStatus")
	ReviewAttribute  = temporal.NewSearchAttributeKeyBool("NeedsReview")
)

// Ref identifies an operation.
type Ref struct {
	Tenant string       `json:"tenant"`
	ID     operation.ID `json:"id"`
}

// WorkflowID is the ID of the operation's first workflow.
func (r Ref) WorkflowID() string { return r.Tenant + "/" + string(r.ID) }

// FollowUpID is the ID of the workflow that takes over if there is more work after the first workflow has closed.
func (r Ref) FollowUpID() string { return r.WorkflowID() + "/follow-up" }

func (r Ref) EndingID() string { return r.WorkflowID() + "/ending" }

// LastSeen is what a workflow last saw of its operation's row. If the row knows
// less than this, the database has been restored from a backup.
type LastSeen struct {
	// AcceptedAt is zero until the workflow has seen the record.
	AcceptedAt time.Time        `json:"accepted_at,omitzero"`
	Permits    int              `json:"permits,omitempty"`
	Status     operation.Status `json:"status,omitempty"`
}

func LastSeenOf(op *operation.Operation) LastSeen {
	return LastSeen{AcceptedAt: op.CreatedAt.UTC(), Permits: op.Attempts.Permits(), Status: op.Status}
}

// KnowsMoreThan reports whether the workflow saw more than the row now shows. Use it only for an operation with no answer.
func (m LastSeen) KnowsMoreThan(op *operation.Operation) bool {
	return !m.AcceptedAt.IsZero() && (m.AcceptedAt.Before(op.CreatedAt) || m.Permits > op.Attempts.Permits() || m.Status.Definite())
}

// Input is the argument of the Operation workflow and of its activities.
type Input struct {
	Ref
	LastSeen LastSeen `json:"memory,omitzero"`
	// Resume skips the first send. It is set for a follow-up, and after continue-as-new.
	Resume bool `json:"resume,omitempty"`
}

// State is the result of the Operation workflow.
type State struct {
	Status      operation.Status `json:"status"`
	NeedsReview bool             `json:"needs_review,omitempty"`
}

// Plan is the result of each activity: the operation's state, its next step, and how long to wait for that step.
type Plan struct {
	State
	LastSeen LastSeen         `json:"memory,omitzero"`
	Next     operation.Action `json:"next"`
	Wait     time.Duration    `json:"wait,omitempty"`
	// Why explains the plan to an operator, in Markdown.
	Why string `json:"why,omitempty"`
}

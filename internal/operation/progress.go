package operation

import (
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Progress is the working state of an operation. It is stored as one flat JSON object. Here and in the types within it, some
// JSON names and values differ from the Go names. Existing rows use them, so never change them to match.
type Progress struct {
	SendState
	ReadState
	StatusState
	// Booked lists the movements that have ledger entries.
	Booked []Movement `json:"booked,omitempty"`
	// Only a payment uses AmendmentState, RefundState and Disputes.
	AmendmentState
	RefundState
	Disputes []Dispute `json:"disputes,omitempty"`
}

// SendState says where the operation is sent, and what has been sent so far.
type SendState struct {
	// RequestVersion is the version under which the operation was accepted.
	RequestVersion int      `json:"request_version,omitempty"`
	Attempts       Attempts `json:"attempts"`
	// FallbackRoutes lists the accounts to try if no send ever reaches the current account.
	FallbackRoutes []Route `json:"spare,omitempty"`
	// Target is the payment's transaction that a capture, cancel or refund acts on.
	Target Target `json:"target,omitzero"`
	// Outside marks a refund that someone has made at the gateway itself. Sekali never sends it.
	Outside bool `json:"outside,omitempty"`
	// OfExtraTransaction marks an outside refund of a second transaction under the payment's reference. It is not in the payment's totals.
	OfExtraTransaction bool `json:"of_extra,omitempty"`
	// Loss is set if a database restore has lost a part of the operation's record.
	Loss Loss `json:"loss,omitzero"`
}

// ReadState says when the gateway's status was read, and why it must be read again.
type ReadState struct {
	// Hints are the callbacks that no read has confirmed yet.
	Hints []Hint `json:"notices,omitempty"`
	// ReadsRequested rises with each reason to read at once, such as a hint. ReadsDone is the value of ReadsRequested when the last
	// read began. A read is due while the two differ.
	ReadsRequested int `json:"asked,omitempty"`
	ReadsDone      int `json:"served,omitempty"`
	// LastReadAt is when the last read began. LastGoodReadAt is the same for reads that did not fail.
	LastReadAt     time.Time `json:"read_at,omitzero"`
	LastGoodReadAt time.Time `json:"sure_at,omitzero"`
	// Closes counts the requests to close a transaction. LastCloseAt is when the last such request began.
	Closes      int       `json:"closes,omitempty"`
	LastCloseAt time.Time `json:"close_at,omitzero"`
	// Revision counts changes to the tracked transactions. It shows whether a newer report arrived during a read.
	Revision int `json:"revision,omitempty"`
}

// StatusState holds the details of the operation's present status.
type StatusState struct {
	// Main is the transaction that the status follows.
	Main            TransactionRef `json:"main,omitzero"`
	Failure         Failure        `json:"failure,omitzero"`
	ExpiresAt       time.Time      `json:"expires_at,omitzero"`
	StatusChangedAt time.Time      `json:"changed_at,omitzero"`
	// AnsweredAt is when the status first became definite, and the client's answer was stored.
	AnsweredAt time.Time `json:"answered_at,omitzero"`
	// ReviewedAt is when an operator last made a decision about the operation.
	ReviewedAt time.Time `json:"reviewed_at,omitzero"`
	// Events counts the events that have been published.
	Events int `json:"events,omitempty"`
}

// AmendmentState is what a payment knows about its captures and cancels.
type AmendmentState struct {
	// Amendment is the latest capture or cancel, and CaptureAmount is the amount of the latest capture.
	Amendment     Amendment   `json:"amendment,omitzero"`
	CaptureAmount money.Money `json:"capture_asked,omitzero"`
	// RejectedReceipts lists the captures, cancels and later calls that the gateway first accepted and then rejected.
	RejectedReceipts []string `json:"rejected,omitempty"`
	// CancelRequestedBySekali is set once Sekali has started a cancel, because another payment has paid the order.
	CancelRequestedBySekali bool `json:"cancel_for_rival,omitempty"`
}

// RefundState is what a payment knows about its refunds.
type RefundState struct {
	// Reserved is the sum of the open and succeeded refunds, and Refunded is the sum of the succeeded refunds, in minor units.
	Reserved int64 `json:"reserved,omitempty"`
	Refunded int64 `json:"refunded,omitempty"`
	// RefundRefused allows a refund by payout, because an ordinary refund has failed at the gateway.
	RefundRefused bool `json:"refund_refused,omitempty"`
	// UnmatchedRefunds are the gateway's reports that no refund has taken yet. See MatchRefunds.
	UnmatchedRefunds []UnmatchedRefund `json:"strays,omitempty"`
}

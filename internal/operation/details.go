package operation

// MethodType is a way to pay.
type MethodType string

// The method types.
const (
	Card           MethodType = "card"
	QRIS           MethodType = "qris"
	VirtualAccount MethodType = "virtual_account"
	EWallet        MethodType = "ewallet"
	Store          MethodType = "store"
	OnlineBanking  MethodType = "online_banking"
	PayPal         MethodType = "paypal"
)

// CodeField names the field of a Method that picks among the type's channels.
func (t MethodType) CodeField() string {
	switch t {
	case VirtualAccount, OnlineBanking:
		return "bank"
	case EWallet:
		return "wallet"
	case Store:
		return "store"
	default:
		return ""
	}
}

// Method is how the payer pays. A card's token is kept apart, encrypted.
type Method struct {
	Type    MethodType `json:"type"`
	Bank    string     `json:"bank,omitempty"`
	Wallet  string     `json:"wallet,omitempty"`
	Store   string     `json:"store,omitempty"`
	UserID  string     `json:"user_id,omitempty"`
	ThreeDS bool       `json:"three_ds,omitempty"`
}

// Channel names the method as gateways declare it: "qris", "virtual_account/bca".
func (m Method) Channel() string {
	if code := m.Bank + m.Wallet + m.Store; code != "" {
		return string(m.Type) + "/" + code
	}
	return string(m.Type)
}

// Customer is the payer, as the merchant describes them.
type Customer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	Phone string `json:"phone,omitempty"`
}

// Details is the part of an accepted request that never changes. Its JSON is
// stored and fingerprinted: a new field must be left out when it is absent.
type Details struct {
	Method        Method            `json:"method,omitzero"`
	ManualCapture bool              `json:"manual_capture,omitempty"`
	Customer      Customer          `json:"customer,omitzero"`
	Description   string            `json:"description,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
	ReturnURL     string            `json:"return_url,omitempty"`
	// ExpiresIn counts seconds from acceptance. Zero leaves it to the gateway.
	ExpiresIn int64 `json:"expires_in,omitempty"`
	// Gateway is the account or provider that the request asked for, if any.
	Gateway string `json:"gateway,omitempty"`
	// Reason is the merchant's own reason for a refund.
	Reason string `json:"reason,omitempty"`
	// Destination is where a payout goes, or a refund that is made by payout.
	Destination Destination `json:"destination,omitzero"`
}

// Destination is a bank account.
type Destination struct {
	// Bank is a lower-case code, such as "bca".
	Bank          string `json:"bank"`
	AccountNumber string `json:"account_number"`
	AccountName   string `json:"account_name"`
}

// ActionType is what a payer is asked to do.
type ActionType string

// The action types.
const (
	ActionBankTransfer ActionType = "bank_transfer"
	ActionBill         ActionType = "bill"
	ActionQR           ActionType = "qr"
	ActionStore        ActionType = "store"
	ActionRedirect     ActionType = "redirect"
	ActionApproveInApp ActionType = "approve_in_app"
)

// NextAction is what the payer must see in order to pay.
type NextAction struct {
	Type          ActionType `json:"type"`
	Bank          string     `json:"bank,omitempty"`
	AccountNumber string     `json:"account_number,omitempty"`
	BillerCode    string     `json:"biller_code,omitempty"`
	BillKey       string     `json:"bill_key,omitempty"`
	QRString      string     `json:"qr_string,omitempty"`
	QRURL         string     `json:"qr_url,omitempty"`
	PaymentCode   string     `json:"payment_code,omitempty"`
	URL           string     `json:"url,omitempty"`
}

// FailureCode is the stable cause of a failure.
type FailureCode string

// The failure codes.
const (
	// Declined: the bank, wallet or fraud check said no.
	Declined FailureCode = "declined"
	// InvalidToken: the card token is unknown, spent or expired.
	InvalidToken FailureCode = "invalid_token"
	// GatewayRefused: the gateway rejected the request or our credentials.
	GatewayRefused FailureCode = "gateway_refused"
	// ProcessingError: the gateway reports that the transaction broke down.
	ProcessingError FailureCode = "processing_error"
	// NotAttempted: no request reached the gateway in time.
	NotAttempted FailureCode = "not_attempted"
	// NotSettled: the gateway refunds this payment only once it has settled.
	NotSettled FailureCode = "not_settled"
	// TryLater: the gateway takes no such request at present. Ask again later, under a new key.
	TryLater FailureCode = "try_later"
	// InsufficientBalance: the merchant's balance at the gateway is too low.
	InsufficientBalance FailureCode = "insufficient_balance"
	// InvalidDestination: the bank account does not exist or cannot take the money.
	InvalidDestination FailureCode = "invalid_destination"
	// AlreadyPaid: a cancel came too late.
	AlreadyPaid FailureCode = "already_paid"
	// PaymentEnded: the payment ended before it could be captured or refunded.
	PaymentEnded FailureCode = "payment_ended"
	// OrderConflict: another payment took the order, or another payout the reference, before this one was sent.
	OrderConflict FailureCode = "order_conflict"
	// PaymentInReview: the payment's money came into doubt before the refund was sent.
	PaymentInReview FailureCode = "payment_in_review"
	// ByOperator: a person decided it.
	ByOperator FailureCode = "resolved_by_operator"
)

// Failure says why an operation failed.
type Failure struct {
	Code    FailureCode `json:"code"`
	Message string      `json:"message"`
}

package ledger

// DifferenceKind says how a settlement report differs from the books.
type DifferenceKind string

const (
	// MissingHere is money under one of Sekali's references, of which Sekali had no record.
	MissingHere DifferenceKind = "missing_here"
	// MissingAtGateway is a booked movement that no report has shown.
	MissingAtGateway DifferenceKind = "missing_at_gateway"
	// OtherAmount is a movement for which the report has another amount or currency.
	OtherAmount DifferenceKind = "amount"
	// Duplicate is a second charge or payout under one reference.
	Duplicate DifferenceKind = "duplicate"
)

package gateway

import (
	"strings"

	"github.com/sekali/sekali/internal/operation"
)

// IsOwnRefund reports whether a refund that has this reference at the gateway was sent by Sekali.
// A payment's reference does not count, because a refund that is made in a dashboard can inherit it.
func IsOwnRefund(reference string) bool {
	id, _ := operation.FromReference(reference)
	return id.Kind() == operation.Refund || strings.HasPrefix(reference, TestReferencePrefix)
}

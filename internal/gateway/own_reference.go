package gateway

import (
	"strings"

	"github.com/sekali/sekali/internal/operation"
)

// IsOwnReference reports whether Sekali made the reference, and not a person or one of the merchant's other systems.
func IsOwnReference(reference string) bool {
	_, ours := operation.FromReference(reference)
	return ours || strings.HasPrefix(reference, TestReferencePrefix)
}

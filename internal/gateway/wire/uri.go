package wire

import (
	"fmt"
	"regexp"
	"strings"
)

// notInURI matches a percent-encoded byte, and each character that RFC 3986 does not allow.
var notInURI = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~:/?#@!$&'()*+,;=]`)

// URI percent-encodes whatever a strict URL parser refuses, such as a space or an accent.
// The address still leads to the same place. As with the functions in fit.go, any change needs a new operation.RequestVersion.
func URI(address string) string {
	// Brackets are allowed only around an IPv6 host.
	host := bracketedHost.FindString(address)
	return host + notInURI.ReplaceAllStringFunc(address[len(host):], func(match string) string {
		if len(match) == len("%20") && match[0] == '%' {
			return match
		}
		var encoded strings.Builder
		for _, b := range []byte(match) {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
		return encoded.String()
	})
}

var bracketedHost = regexp.MustCompile(`^[A-Za-z0-9+.-]+://\[[0-9A-Fa-f:.]+\]`)

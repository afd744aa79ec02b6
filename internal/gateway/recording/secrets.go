package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// removed stands in for every text that a recording does not keep.
const removed = "removed"

// publicHeaders are the only headers that a recording keeps.
var publicHeaders = []string{
	"Accept", "Content-Type", "Prefer", "Api-Version", "Stripe-Version",
	"Idempotency-Key", "Paypal-Request-Id", "Stripe-Should-Retry", "Transient-Error",
}

// secrets lists texts that must not appear in a recording, in each spelling that they can have. The longest come first.
type secrets []string

// secretsOf returns every value of a credentials file. A merchant ID is treated like a key.
func secretsOf(credentials []byte) (secrets, error) {
	var fields map[string]string
	if json.Unmarshal(bytes.TrimPrefix(credentials, []byte("\uFEFF")), &fields) != nil {
		return nil, errors.New("the credentials cannot be read, so they cannot be removed from a recording")
	}
	var s secrets
	for _, value := range fields {
		s.add(strings.TrimSpace(value))
	}
	return s, nil
}

func (s *secrets) add(secret string) {
	if secret == "" || slices.Contains(*s, secret) {
		return
	}
	quoted, _ := json.Marshal(secret) // A string can always be encoded.
	*s = append(*s, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.Trim(string(quoted), `"`))
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// addFrom adds what only a step shows: its card token, and the encoded key or access token in its Authorization headers.
func (s *secrets) addFrom(step rawStep) {
	// Adyen's token is a made-up shopper, a colon and the card's ID. The request has the two parts in separate fields.
	s.add(step.input.Token[strings.LastIndex(step.input.Token, ":")+1:])
	for _, exchange := range step.exchanges {
		_, credential, _ := strings.Cut(exchange.request.header.Get("Authorization"), " ")
		s.add(credential)
	}
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, removed)
	}
	return text
}

func (s secrets) appearIn(text string) bool { return s.hide(text) != text }

// cleanRequest keeps a request's body, because Sekali wrote it from made-up details and the account's credentials.
func (s secrets) cleanRequest(raw rawRequest) Request {
	return Request{Method: raw.method, Path: s.hide(raw.path), Header: s.cleanHeader(raw.header), Body: s.hide(raw.body)}
}

func (s secrets) cleanHeader(header http.Header) map[string]string {
	kept := map[string]string{}
	for name, values := range header {
		if name = http.CanonicalHeaderKey(name); slices.Contains(publicHeaders, name) {
			kept[name] = s.hide(strings.Join(values, ", "))
		}
	}
	return kept
}

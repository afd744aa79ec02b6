package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
)

// ErrorStyle says how a gateway that has both habits sends an error.
type ErrorStyle string

// The error styles.
const (
	// ErrorsMixed takes turns between the other two.
	ErrorsMixed ErrorStyle = ""
	// ErrorsInBody sends HTTP 200 with the code in the body.
	ErrorsInBody ErrorStyle = "in_body"
	// ErrorsAsStatus sends the code as the HTTP status too.
	ErrorsAsStatus ErrorStyle = "http_status"
)

// Settings are one merchant's lasting behaviour.
type Settings struct {
	// NoCallbacks switches callbacks off.
	NoCallbacks bool `json:"no_callbacks"`
	// CallbackURL stands for the URL set in the gateway's dashboard.
	CallbackURL string `json:"callback_url"`
	// Latency delays every reply.
	Latency time.Duration `json:"latency"`
	Errors  ErrorStyle    `json:"errors"`
	// ListDelay is how long a new transaction is missing from lists and searches.
	ListDelay time.Duration `json:"list_delay"`
	// NoList makes Xendit's list of payment requests answer 404.
	NoList bool `json:"no_list"`
	// NoInvoiceGuard lets a PayPal invoice_id be paid more than once.
	NoInvoiceGuard bool `json:"no_invoice_guard"`
	Fees           Fees `json:"fees,omitzero"`
}

// merchant is one account at a gateway. Its exported fields are saved.
type merchant struct {
	ID string `json:"id"`
	// Secret is kept because callbacks are signed with it.
	Secret      string                `json:"secret"`
	Settings    Settings              `json:"settings"`
	Skew        time.Duration         `json:"skew"`
	SpentTokens map[string]bool       `json:"spent_tokens"`
	Keys        map[string]*storedKey `json:"keys"`
	// KeyOf is the merchant that this one's key opens instead, and Revoked says that the key opens nothing.
	KeyOf   string `json:"key_of,omitempty"`
	Revoked bool   `json:"revoked,omitempty"`

	byReference map[string][]*Record
	deadlines   deadlineHeap
	turns       map[string]bool
	pruneAt     int
}

// storedKey is an idempotency key. Its reply is nil while the request runs.
type storedKey struct {
	Reply       *Reply    `json:"reply"`
	Until       time.Time `json:"until"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Permanent   bool      `json:"permanent,omitempty"`
}

var merchantIDPattern = regexp.MustCompile(`^M[0-9A-F]{12}$`)

// MerchantID returns the ID that stands for a server key in every record. An
// ID, or the empty string, is returned as it is.
func MerchantID(keyOrID string) string {
	if keyOrID == "" || merchantIDPattern.MatchString(keyOrID) {
		return keyOrID
	}
	sum := sha256.Sum256([]byte(keyOrID))
	return fmt.Sprintf("M%X", sum[:6])
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// merchant finds or creates a merchant. The caller holds the lock.
func (e *Engine) merchant(keyOrID string) *merchant {
	id := MerchantID(keyOrID)
	m := e.merchants[id]
	if m == nil {
		m = &merchant{
			ID:          id,
			SpentTokens: map[string]bool{},
			Keys:        map[string]*storedKey{},
			byReference: map[string][]*Record{},
			turns:       map[string]bool{},
		}
		e.merchants[id] = m
	}
	return m
}

// claimKey returns the live entry under a key, and whether this call made it.
func (m *merchant) claimKey(key string, now time.Time, window time.Duration) (*storedKey, bool) {
	if stored := m.Keys[key]; stored != nil && now.Before(stored.Until) {
		return stored, false
	}
	// Pruning only when the map has doubled keeps a claim constant on average.
	if len(m.Keys) >= m.pruneAt {
		maps.DeleteFunc(m.Keys, func(_ string, k *storedKey) bool { return !now.Before(k.Until) })
		m.pruneAt = 2*len(m.Keys) + 64
	}
	m.Keys[key] = &storedKey{Until: now.Add(window), Permanent: window == Forever}
	return m.Keys[key], true
}

// finishKey stores a reply under a claimed key, or frees the key.
func (m *merchant) finishKey(key string, claim *storedKey, reply Reply) {
	if reply.Replayable {
		claim.Reply = &reply
	} else if m.Keys[key] == claim {
		delete(m.Keys, key)
	}
}

// Configure replaces a merchant's settings.
func (e *Engine) Configure(merchant string, settings Settings) error {
	switch {
	case merchant == "":
		return fmt.Errorf("%w: merchant is required", ErrInvalid)
	case settings.Latency < 0 || settings.ListDelay < 0:
		return fmt.Errorf("%w: latency or list_delay is negative", ErrInvalid)
	case !settings.Fees.valid():
		return fmt.Errorf("%w: fees must not be negative, and basis points are at most %d", ErrInvalid, allBasisPoints)
	case !slices.Contains([]ErrorStyle{ErrorsMixed, ErrorsInBody, ErrorsAsStatus}, settings.Errors):
		return fmt.Errorf("%w: errors must be %q, %q or empty", ErrInvalid, ErrorsInBody, ErrorsAsStatus)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.merchant(merchant).Settings = settings
	return nil
}

// Credential says what a key opens. Until it is set, each key opens a merchant of its own.
type Credential struct {
	Key string `json:"key"`
	// Merchant, if set, makes the key a further key of that merchant, as a rotation does.
	Merchant string `json:"merchant"`
	// Revoked makes the gateway answer the key with HTTP 401.
	Revoked bool `json:"revoked"`
}

// SetCredential replaces what a key opens.
func (e *Engine) SetCredential(c Credential) error {
	if c.Key == "" {
		return fmt.Errorf("%w: key is required", ErrInvalid)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	m := e.merchant(c.Key)
	m.KeyOf, m.Revoked = MerchantID(c.Merchant), c.Revoked
	return nil
}

// DropKeys forgets a merchant's idempotency keys, or everyone's for "", as if
// their window had passed. Keys that never expire stay.
func (e *Engine) DropKeys(merchant string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.selectMerchants(merchant) {
		maps.DeleteFunc(m.Keys, func(_ string, k *storedKey) bool { return !k.Permanent })
	}
}

// selectMerchants returns the named merchant if it exists, or all for "".
func (e *Engine) selectMerchants(keyOrID string) []*merchant {
	if keyOrID == "" {
		return slices.Collect(maps.Values(e.merchants))
	}
	if m := e.merchants[MerchantID(keyOrID)]; m != nil {
		return []*merchant{m}
	}
	return nil
}

// Package webhook delivers events to tenants' endpoints, by Standard Webhooks.
//
// A delivery is a row that commits with its event. The Courier makes its first
// attempt, since a workflow would cost as much as the payment did. What fails
// goes to one Temporal workflow for each endpoint, however much it is owed.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"code.dny.dev/ssrf"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

const (
	// Timeout bounds one attempt, from the dial to the end of the reply.
	Timeout = 15 * time.Second
	// lease is how long a dead sender holds up a delivery.
	lease = Timeout + 5*time.Second
	// perEndpoint bounds a process's first attempts at one endpoint, and a round of retries.
	perEndpoint = 16

	maxReplyBytes = 32 << 10
	idleTimeout   = 30 * time.Second
	secretBytes   = 32
)

// NewSecret returns a signing secret.
func NewSecret() string {
	key := make([]byte, secretBytes)
	_, _ = rand.Read(key) // it never fails
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Sender makes attempts.
type Sender struct {
	Guard Guard

	store *store.Store
	box   *secret.Box
	// transport is used bare, so it follows no redirect. It has no proxy, which
	// would dial in our place, out of the guard's sight.
	transport *http.Transport
}

// NewSender returns a Sender that dials only what the guard allows.
func NewSender(s *store.Store, box *secret.Box, guard Guard) *Sender {
	return &Sender{Guard: guard, store: s, box: box, transport: &http.Transport{
		DialContext:            (&net.Dialer{Timeout: Timeout, Control: guard.addresses.Safe}).DialContext,
		TLSHandshakeTimeout:    Timeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    perEndpoint,
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}}
}

// attempt sends a parcel once. It outlives ctx, so that a process which is
// stopping does not count a failure against the endpoint.
func (s *Sender) attempt(ctx context.Context, parcel store.LeasedDelivery) store.DeliveryResult {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	began := time.Now()
	attempt := store.DeliveryAttempt{At: began.UTC().Truncate(time.Microsecond)}
	var retryAfter time.Duration
	if reply, err := s.post(ctx, parcel, began); err != nil {
		attempt.Error = describe(err)
	} else {
		// Only the status counts. The body is read so that the connection can be used again.
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes)
		_ = reply.Body.Close()
		attempt.HTTPStatus, retryAfter = reply.StatusCode, parseRetryAfter(reply.Header.Get("Retry-After"), time.Now())
	}
	attempt.DurationMS = time.Since(began).Milliseconds()
	receipt := judge(parcel, attempt, retryAfter)
	if receipt.Gone || receipt.Status == store.DeliveryFailed {
		slog.WarnContext(ctx, "gave up on a webhook", "tenant", parcel.Tenant, "endpoint", parcel.ID,
			"id", parcel.OperationID, "sequence", parcel.Sequence, "endpoint_disabled", receipt.Gone)
	}
	return receipt
}

var (
	errNotAllowed = errors.New("the address is not allowed")
	errUnsigned   = errors.New("the event could not be signed")
)

func (s *Sender) post(ctx context.Context, parcel store.LeasedDelivery, now time.Time) (*http.Response, error) {
	// The endpoint may have been made under a laxer setting.
	if s.Guard.CheckURL(parcel.URL) != nil {
		return nil, errNotAllowed
	}
	event := resource.NewEvent(parcel.Event)
	body, err := json.Marshal(event)
	var signatures string
	if err == nil {
		signatures, err = s.sign(parcel, event.ID, now, body)
	}
	if err != nil {
		slog.ErrorContext(ctx, errUnsigned.Error(), "endpoint", parcel.ID, "event", event.ID, "error", err)
		return nil, errUnsigned
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, parcel.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "sekali")
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signatures)
	// This is not sent. It lets net/http try again at once when an idle connection turns out to be closed.
	request.Header["Idempotency-Key"] = nil
	return s.transport.RoundTrip(request)
}

func (s *Sender) sign(parcel store.LeasedDelivery, id string, now time.Time, body []byte) (string, error) {
	var signatures []string
	for _, sealed := range [][]byte{parcel.SealedSecret, parcel.SealedPrevious} {
		if sealed == nil {
			continue
		}
		plain, err := s.box.Open(parcel.ID, sealed)
		if err != nil {
			return "", err
		}
		signer, err := standardwebhooks.NewWebhook(string(plain))
		if err != nil {
			return "", err
		}
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return "", err
		}
		signatures = append(signatures, signature)
	}
	return strings.Join(signatures, " "), nil
}

// describe drops the error's own text, which can hold addresses on our network and bytes of the reply.
func describe(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errNotAllowed), errors.Is(err, ssrf.ErrProhibitedIP):
		return "address_not_allowed"
	case errors.Is(err, errUnsigned):
		return "internal_error"
	case untrusted:
		return "untrusted_certificate"
	case unresolved:
		return "name_not_resolved"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case isNetwork && network.Op == "dial":
		return "connection_failed"
	default:
		return "no_valid_reply"
	}
}

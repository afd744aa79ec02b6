package xendit

import (
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	maxKeyLength = 100
	maxPayout    = 50 * billion
	// payoutChannels is the better-known part of Xendit's list.
	payoutChannels = "ID_BCA ID_BNI ID_BRI ID_MANDIRI ID_PERMATA ID_CIMB ID_BSI ID_BJB ID_BTN ID_DANAMON " +
		"ID_MAYBANK ID_PANIN ID_OCBC ID_UOB ID_DBS ID_HSBC ID_MEGA ID_SINARMAS ID_MUAMALAT ID_HANA ID_BNC " +
		"ID_JAGO ID_SEABANK ID_TABUNGAN_PENSIUNAN_NASIONAL ID_SAHABAT_SAMPOERNA ID_DKI " +
		"ID_DANA ID_GOPAY ID_OVO ID_LINKAJA ID_SHOPEEPAY"
)

var accountPattern = regexp.MustCompile(`^[0-9]{1,34}$`)

// failingAccounts are test mode's account numbers that fail.
var failingAccounts = map[string]string{
	"123456": "TEMPORARY_TRANSFER_ERROR", "999999": "REJECTED_BY_CHANNEL", "121212": "INVALID_DESTINATION",
}

const (
	stalledAccount  = "131313"
	reversedAccount = "654321"
)

type payoutRequest struct {
	ReferenceID string `json:"reference_id"`
	ChannelCode string `json:"channel_code"`
	Properties  struct {
		Number string `json:"account_number"`
		Holder string `json:"account_holder_name"`
		Type   string `json:"account_type,omitempty"`
	} `json:"channel_properties"`
	Amount      amount                     `json:"amount"`
	Currency    string                     `json:"currency"`
	Description string                     `json:"description,omitempty"`
	Metadata    map[string]json.RawMessage `json:"metadata,omitempty"`
}

type payoutBody struct {
	ID string `json:"id"`
	payoutRequest
	Arrival string `json:"estimated_arrival_time"`
	stamps
}

func parsePayout(in wire.Incoming) engine.Request {
	p, err := wire.Decode[payoutRequest](in.Body, "receipt_notification")
	key := in.Header.Get("Idempotency-Key")
	request := engine.Request{
		Call: engine.CallPayout, Subject: p.ReferenceID, Process: p.create, KeyWindow: engine.Forever,
		// Bytes are compared, since nothing says that an equivalent body would do.
		Fingerprint: wire.Derive(string(in.Body), "payout"),
		Mismatch:    badRequest("DUPLICATE_ERROR", "A payout with this idempotency key already exists"),
	}
	if err != nil {
		request.Process = wire.Refuse(invalid(err.Error()))
	} else if key == "" || len(key) > maxKeyLength {
		request.Process = wire.Refuse(invalid("header Idempotency-key must have 1 to 100 characters"))
	}
	return request
}

func (p payoutRequest) create(b *engine.Book) engine.Reply {
	account := p.Properties.Number
	switch {
	case p.ReferenceID == "" || len(p.ReferenceID) > maxText:
		return invalid("reference_id must have 1 to 255 characters")
	case p.Amount == 0 || p.Currency != "IDR" || p.Properties.Holder == "":
		return invalid("amount, currency IDR and channel_properties.account_holder_name are required")
	case len([]rune(p.Properties.Holder)) > 100:
		return invalidField("channel_properties.account_holder_name", "must have at most 100 characters")
	case len([]rune(p.Description)) > 100 || !metadataFits(p.Metadata):
		return invalid("description may have 100 characters, and " + metadataRule)
	case !wire.OneOf(p.ChannelCode, payoutChannels):
		return badRequest("CHANNEL_CODE_NOT_SUPPORTED", "The channel code is not supported")
	case !accountPattern.MatchString(account):
		return badRequest("RECIPIENT_ACCOUNT_NUMBER_ERROR", "The account number is not valid")
	case p.Amount > maxPayout:
		return badRequest("MAXIMUM_TRANSFER_LIMIT_ERROR", "The amount is above the channel's limit")
	}
	terms := engine.Terms{
		IDFormats: []string{payoutPrefix + uuidFormat}, WhenPaid: engine.StateSettled,
		Private: wire.Marshal(private{Payout: p, FailureCode: failingAccounts[account]}),
	}
	switch {
	case failingAccounts[account] != "":
		terms.WhenPaid = engine.StateFailed
	case account == stalledAccount:
		terms.WhenPaid = engine.StatePending
	case account == reversedAccount:
		terms.Lifetimes.Settled = engine.TransferTime
	}
	r := b.OpenPayout(engine.Transaction{
		Provider: Name, Reference: p.ReferenceID, Channel: p.ChannelCode, Amount: int64(p.Amount), Currency: p.Currency,
	}, terms)
	// A repeat gets this very body, however the payout has ended since.
	return wire.Stored(newView(terms, r.Current()).payoutReply())
}

func readPayout(in wire.Incoming) engine.Request {
	return on(engine.CallStatus, payoutPrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		return v.payoutReply()
	})
}

func cancelPayout(in wire.Incoming) engine.Request {
	return on(engine.CallCancel, payoutPrefix, in.ID, func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		if v.State != engine.StatePending {
			return badRequest("CANCELLATION_NOT_ALLOWED", "The payout has already been processed")
		}
		v.Transaction = b.Move(r, engine.StateCanceled)
		return v.payoutReply()
	})
}

func (v view) payout() payoutBody {
	status, known := map[engine.State]string{
		engine.StatePending: "ACCEPTED", engine.StateSettled: "SUCCEEDED",
		engine.StateCanceled: "CANCELLED", engine.StateReversed: "REVERSED",
	}[v.State]
	if !known {
		status = "FAILED"
	}
	return payoutBody{
		ID: v.ID, payoutRequest: v.kept.Payout, Arrival: timeText(v.CreatedAt.Add(15 * time.Minute)), stamps: v.stamps(status),
	}
}

func (v view) payoutReply() engine.Reply {
	body := v.payout()
	return wire.JSON(http.StatusOK, body.Status, body)
}

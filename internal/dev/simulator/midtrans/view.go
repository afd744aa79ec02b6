package midtrans

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const mandiriBillerCode = "70012"

// wireStates gives each state's transaction_status and status_code.
var wireStates = map[engine.State]struct{ status, code string }{
	engine.StatePending:        {"pending", codePending},
	engine.StateChallenged:     {"capture", codePending},
	engine.StateAuthorized:     {"authorize", codeOK},
	engine.StateCaptured:       {"capture", codeOK},
	engine.StateSettled:        {"settlement", codeOK},
	engine.StatePartlyRefunded: {"partial_refund", codeOK},
	engine.StateRefunded:       {"refund", codeOK},
	engine.StateDenied:         {"deny", codeDenied},
	engine.StateReversed:       {"deny", codeDenied},
	engine.StateFailed:         {"failure", codeDenied},
	engine.StateCanceled:       {"cancel", codeOK},
	engine.StateExpired:        {"expire", codeExpired},
}

// view is one version of a transaction, ready to be worded.
type view struct {
	engine.Transaction
	private
}

func newView(terms engine.Terms, t engine.Transaction) view {
	return view{Transaction: t, private: wire.Unmarshal[private](terms.Private)}
}

// common holds the fields that every body has.
func (v view) common() transactionBody {
	body := transactionBody{
		StatusCode: wireStates[v.State].code, TransactionStatus: wireStates[v.State].status,
		TransactionID: v.ID, OrderID: v.Reference, MerchantID: v.Merchant,
		GrossAmount: rupiahText(v.Amount + v.Fee), Currency: v.Currency,
		PaymentType: channels[v.Channel].paymentType, FraudStatus: "accept",
		TransactionTime: timeText(v.CreatedAt), ExpiryTime: timeText(v.ExpiresAt), SettlementTime: timeText(v.SettledAt),
		echoed: v.Echoed,
	}
	switch v.Channel {
	case channelCard:
		v.describeCard(&body)
	case channelBCA, channelBNI, channelBRI, channelCIMB:
		body.VANumbers = []vaNumber{{Bank: strings.TrimSuffix(v.Channel, "_va"), VANumber: v.Code}}
	case channelPermata:
		body.PermataVANumber = v.Code
	case channelMandiri:
		body.BillerCode, body.BillKey = mandiriBillerCode, v.Code
	case channelQRIS:
		body.Acquirer = v.Acquirer
	case channelOVO:
		body.PayerPhoneNumber = v.Phone
	case channelIndomaret, channelAlfamart:
		body.PaymentCode, body.Store, body.FraudStatus = v.Code, v.Channel, ""
	case channelCIMBClicks, channelKlikBCA:
		// Clients must cope without these, so one kind of channel omits them.
		body.MerchantID, body.Currency, body.FraudStatus = "", "", ""
	}
	if v.Disputed > 0 && v.State.Paid() {
		if body.TransactionStatus = "chargeback"; v.Disputed < v.Amount {
			body.TransactionStatus = "partial_chargeback"
		}
	}
	if v.Fee > 0 {
		v.explainFee(&body)
	}
	return body
}

func (v view) describeCard(body *transactionBody) {
	body.MaskedCard, body.Bank, body.CardType = "48111111-1114", v.Card.Bank, "credit"
	switch {
	case v.State == engine.StateDenied && v.Card.Fraudulent:
		body.FraudStatus = "deny"
	case v.State == engine.StateDenied:
		body.ChannelResponseCode, body.ChannelResponseMessage = "05", "Do not honor"
	case v.State.Held(), v.State.Paid():
		body.ChannelResponseCode, body.ChannelResponseMessage = "00", "Approved"
		body.ApprovalCode = strconv.FormatUint(uint64(numberOf(v.ID)), 10)
		if v.Card.ThreeDS {
			body.ECI, body.ThreeDSVersion = "05", "2"
		}
		if body.SavedTokenID = v.Card.SavedToken; body.SavedTokenID != "" {
			body.SavedTokenIDExpiredAt = timeText(v.CreatedAt.AddDate(3, 0, 0))
		}
	}
	if v.State == engine.StateChallenged {
		body.FraudStatus, body.TransactionStatus = "challenge", wireStates[v.Card.approved()].status
	}
}

func (v view) explainFee(body *transactionBody) {
	info := &extraInfo{GrossAmountInfo: grossAmountInfo{
		OriginalAmount:            strconv.FormatInt(v.Amount, 10),
		GrossAmount:               strconv.FormatInt(v.Amount+v.Fee, 10),
		CustomerImposedPaymentFee: strconv.FormatInt(v.Fee, 10),
	}}
	if !v.FeeInMetadata {
		body.ExtraInfo = info
		return
	}
	body.Metadata = map[string]json.RawMessage{}
	maps.Copy(body.Metadata, v.Echoed.Metadata)
	body.Metadata["extra_info"] = wire.Marshal(info)
}

// report is the body of a status reply or a notification. It lacks the QR
// string, actions and redirect URL, which only the charge's reply carries.
func (v view) report() transactionBody {
	body := v.common()
	if v.State.Paid() && v.Channel == channelQRIS {
		body.Issuer, body.TransactionType = "BCA", "off-us"
	}
	if v.State.Paid() && v.Channel == channelBNI {
		body.PaymentAmounts = []paymentAmount{{PaidAt: body.SettlementTime, Amount: body.GrossAmount}}
	}
	for _, r := range v.Refunds {
		if !r.State.Live() {
			continue // Midtrans has no word for a failed refund, so it just disappears.
		}
		body.Refunds = append(body.Refunds, refundBody{
			RefundChargebackID: numberOf(r.ID), RefundChargebackUUID: r.ID, RefundAmount: rupiahText(r.Amount),
			RefundKey: keyOf(r), Reason: r.Reason, RefundMethod: "online",
			CreatedAt: timeText(r.CreatedAt), BankConfirmedAt: timeText(r.ConfirmedAt),
		})
	}
	if v.Disputed > 0 {
		// Midtrans does not document how a chargeback's amount is shown. The name refund_chargeback_id suggests this list.
		id := v.ID + "-chargeback"
		body.Refunds = append(body.Refunds, refundBody{
			RefundChargebackID: numberOf(id), RefundChargebackUUID: id, RefundAmount: rupiahText(v.Disputed),
			RefundMethod: "offline", CreatedAt: timeText(v.Dispute.OpenedAt),
		})
	}
	if len(body.Refunds) > 0 {
		body.RefundAmount = rupiahText(v.Refunded() + v.Disputed)
	}
	return body
}

func (v view) chargeReply() engine.Reply {
	body := v.common()
	if !v.State.Live() {
		// A decline is not stored under its key: a repeat runs again.
		body.StatusMessage = "Transaction is not successful"
		return jsonReply(body.StatusCode, body)
	}
	body.Actions = v.actions()
	switch v.Channel {
	case channelQRIS:
		body.QRString = v.Code
	case channelCard, channelCIMBClicks, channelKlikBCA:
		if v.State == engine.StatePending {
			body.RedirectURL = v.payerURL()
		}
	}
	return body.success("Success, transaction is created")
}

func (v view) payerURL() string { return v.BaseURL + wire.PayerPath + v.ID }

func (v view) actions() []action {
	get := func(name, url string) action { return action{Name: name, Method: http.MethodGet, URL: url} }
	payer, api := v.payerURL(), v.BaseURL+"/v2/"+v.ID
	qr := []action{get("generate-qr-code", payer+"/qr-code"), get("generate-qr-code-v2", payer+"/qr-code-v2")}
	deeplink := get("deeplink-redirect", payer)
	switch v.Channel {
	case channelQRIS:
		return qr
	case channelGoPay:
		return append(qr, deeplink, get("get-status", api+"/status"),
			action{Name: "cancel", Method: http.MethodPost, URL: api + "/cancel"})
	case channelShopeePay:
		return []action{deeplink}
	default:
		return nil
	}
}

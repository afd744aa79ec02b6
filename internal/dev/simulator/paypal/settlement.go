package paypal

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// The limits of a search.
const (
	maxSearchPeriod = 31 * wire.Day
	maxSearchAge    = 3 * 365 * wire.Day
	maxSearchPage   = 500
	maxSearchItems  = 10_000
	// reportTime is how the search writes a time. Unlike RFC 3339, it has no colon in the zone.
	reportTime = "2006-01-02T15:04:05-0700"
)

// idFormats give the IDs of an order, its authorization and its capture.
var idFormats = []string{"5O###############", "0A###############", "3C###############"}

// eventCodes are PayPal's, except that no source says which code returns the money of a refund.
var eventCodes = map[engine.MovementKind]string{
	engine.MovementCharge: "T0006", engine.MovementReversal: "T1106",
	engine.MovementRefund: "T1107", engine.MovementRefundReturn: "T1100",
	engine.MovementChargeback: "T1201", engine.MovementChargebackReturn: "T1202",
	engine.MovementWithdrawal: "T0403",
}

type transactionInfo struct {
	ID          string `json:"transaction_id"`
	RelatedID   string `json:"paypal_reference_id,omitempty"`
	RelatedType string `json:"paypal_reference_id_type,omitempty"`
	EventCode   string `json:"transaction_event_code"`
	Initiated   string `json:"transaction_initiation_date"`
	Amount      money  `json:"transaction_amount"`
	Fee         money  `json:"fee_amount,omitzero"`
	Status      string `json:"transaction_status"`
	InvoiceID   string `json:"invoice_id,omitempty"`
	CustomField string `json:"custom_field,omitempty"`
}

type transactionDetail struct {
	Info transactionInfo `json:"transaction_info"`
}

type searchBody struct {
	Details    []transactionDetail `json:"transaction_details"`
	Refreshed  string              `json:"last_refreshed_datetime"`
	Page       int                 `json:"page"`
	TotalItems int                 `json:"total_items"`
	TotalPages int                 `json:"total_pages"`
}

// searchTransactions lags by the merchant's ListDelay. The real search lags by up to three hours.
func searchTransactions(in wire.Incoming) engine.Request {
	query := in.URL.Query()
	start, badStart := time.Parse(time.RFC3339, query.Get("start_date"))
	end, badEnd := time.Parse(time.RFC3339, query.Get("end_date"))
	page, badPage := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, badSize := strconv.Atoi(cmp.Or(query.Get("page_size"), "100"))
	return engine.Request{Call: engine.CallStatus, Process: func(b *engine.Book) engine.Reply {
		refreshed := b.Now.Add(-b.Settings().ListDelay)
		switch {
		case badStart != nil || badEnd != nil || end.Before(start):
			return searchError(http.StatusBadRequest, "INVALID_REQUEST", "start_date and end_date must be times, in that order.")
		case end.Sub(start) > maxSearchPeriod || b.Now.Sub(start) > maxSearchAge:
			return searchError(http.StatusBadRequest, "INVALID_REQUEST", "A search covers at most 31 days of the last three years.")
		case badPage != nil || badSize != nil || min(page, size) < 1 || size > maxSearchPage:
			return searchError(http.StatusBadRequest, "INVALID_REQUEST", "page starts at 1, and page_size is from 1 to 500.")
		case start.After(refreshed):
			return searchError(http.StatusNotFound, "INVALID_REQUEST", "Data for the given start date is not available.")
		}
		lines := slices.DeleteFunc(b.Statement(), func(line engine.Line) bool {
			neverLeft := line.Kind == engine.MovementRefundReturn && line.Refund().ConfirmedAt.IsZero()
			return neverLeft || line.At.After(refreshed) || line.At.Unix() < start.Unix() || line.At.Unix() > end.Unix()
		})
		if len(lines) > maxSearchItems {
			return searchError(http.StatusBadRequest, "RESULTSET_TOO_LARGE", "The search finds more than 10,000 transactions.")
		}
		body := searchBody{
			Details: []transactionDetail{}, Refreshed: refreshed.UTC().Format(reportTime),
			Page: page, TotalItems: len(lines), TotalPages: (len(lines) + size - 1) / size,
		}
		if page <= body.TotalPages {
			for _, line := range lines[(page-1)*size : min(page*size, len(lines))] {
				body.Details = append(body.Details, transactionDetail{infoOf(line)})
			}
		}
		return wire.JSON(http.StatusOK, "", body)
	}}
}

func searchError(status int, name, message string) engine.Reply {
	return wire.JSON(status, name, errorBody{Name: name, Message: message, DebugID: engine.NewID("f############")})
}

func infoOf(line engine.Line) transactionInfo {
	v := newView(line.Terms, line.Transaction)
	info := transactionInfo{
		ID: line.TransactionID, EventCode: eventCodes[line.Kind], Initiated: line.At.UTC().Format(reportTime), Status: "S",
		Amount:    money{line.Currency, engine.MajorUnits(line.BalanceChange(), line.Decimals)},
		InvoiceID: v.kept.Unit.InvoiceID, CustomField: cmp.Or(line.RefundReference, v.kept.Unit.CustomID),
	}
	// PayPal does not show the tax on a fee apart from the fee.
	if cost := line.Fee + line.Tax; cost > 0 {
		info.Fee = money{line.Currency, engine.MajorUnits(-cost, line.Decimals)}
	}
	// A chargeback and its return have the same ID, because PayPal says that an ID is not unique.
	derivedID := strings.ToUpper(wire.Derive(line.TransactionID, line.RefundID)[:17])
	switch refund := line.Refund(); line.Kind {
	case engine.MovementWithdrawal:
	case engine.MovementCharge:
		if info.ID = v.captureID(); v.State.In(engine.StateRefunded, engine.StateReversed) {
			info.Status = "V"
		}
	case engine.MovementRefund:
		info.ID, info.RelatedID, info.Status = refund.ID, v.captureID(), refundSearchStatus(refund)
	case engine.MovementRefundReturn:
		info.ID, info.RelatedID = derivedID, refund.ID
	default:
		info.ID, info.RelatedID = derivedID, v.captureID()
	}
	if info.RelatedID != "" {
		info.RelatedType = "TXN"
	}
	return info
}

func refundSearchStatus(r engine.Refund) string {
	switch {
	case r.State == engine.StatePending:
		return "P"
	case r.State == engine.StateSettled:
		return "S"
	case r.ConfirmedAt.IsZero():
		return "D"
	default:
		return "V"
	}
}

// OutsideSale implements engine.Provider.
func (Provider) OutsideSale(t engine.Transaction) (engine.Transaction, engine.Terms, bool) {
	decimals, known := wire.Decimals(currencies, t.Currency)
	t.Channel, t.Decimals, t.Detail = Name, decimals, wire.Marshal(detail{Completed: true})
	unit := purchaseUnit{Amount: view{Transaction: t}.money(t.Amount), CustomID: t.Reference}
	return t, engine.Terms{IDFormats: idFormats, Private: wire.Marshal(private{Intent: intentCapture, Unit: unit})}, known
}

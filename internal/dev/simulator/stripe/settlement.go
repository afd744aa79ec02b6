package stripe

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// idFormats give the IDs of an intent, its charge and its dispute.
var idFormats = []string{intentPrefix + idFormat, chargePrefix + idFormat, disputePrefix + idFormat}

// balanceKinds gives each movement's type and reporting_category. A reversal shows as a lost dispute.
var balanceKinds = map[engine.MovementKind]struct{ kind, category string }{
	engine.MovementCharge:           {"charge", "charge"},
	engine.MovementRefund:           {"refund", "refund"},
	engine.MovementRefundReturn:     {"refund_failure", "refund_failure"},
	engine.MovementChargeback:       {"adjustment", "dispute"},
	engine.MovementChargebackReturn: {"adjustment", "dispute_reversal"},
	engine.MovementReversal:         {"adjustment", "dispute"},
	engine.MovementWithdrawal:       {"payout", "payout"},
}

// balanceTransaction is in the payment's own currency, because the simulated account has a balance in every currency.
type balanceTransaction struct {
	object
	Type     string          `json:"type"`
	Category string          `json:"reporting_category"`
	Fee      int64           `json:"fee"`
	Details  []feeDetail     `json:"fee_details"`
	Net      int64           `json:"net"`
	Source   json.RawMessage `json:"source"`
}

type feeDetail struct {
	Type     string `json:"type"`
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

func listBalanceTransactions(in wire.Incoming) engine.Request {
	f := readForm(in).only("created limit starting_after")
	from, to, limit := f.number("created[gte]"), f.number("created[lte]"), f.limit()
	expanded := slices.Contains(f.list("expand"), "data.source")
	return f.request(engine.CallStatus, "", func(b *engine.Book) engine.Reply {
		var all []balanceTransaction
		for _, line := range slices.Backward(b.Statement()) {
			if created := line.At.Unix(); created >= from && (to == 0 || created <= to) {
				all = append(all, balanceTransactionOf(line, expanded))
			}
		}
		return listReply(all, f.Get("starting_after"), limit)
	})
}

func balanceTransactionOf(line engine.Line, expanded bool) balanceTransaction {
	currency := strings.ToLower(line.Currency)
	body := balanceTransaction{
		ID: "txn_" + wire.Derive(line.TransactionID, strconv.Itoa(line.Number))[:24], Object: "balance_transaction", Status: "available",
		Amount: line.BalanceChange(), Currency: currency, Created: line.At.Unix(),
		Type: balanceKinds[line.Kind].kind, Category: balanceKinds[line.Kind].category,
		Fee: line.Fee + line.Tax, Net: line.Net(), Source: sourceOf(line),
	}
	details := []feeDetail{{"stripe_fee", line.Fee, currency}, {"tax", line.Tax, currency}}
	body.Details = slices.DeleteFunc(details, func(d feeDetail) bool { return d.Amount == 0 })
	if !expanded {
		body.Source = wire.Marshal(wire.Unmarshal[object](body.Source).ID)
	}
	return body
}

func sourceOf(line engine.Line) json.RawMessage {
	switch v := newView(line.Terms, line.Transaction); line.Kind {
	case engine.MovementCharge:
		return wire.Marshal(v.charge())
	case engine.MovementRefund, engine.MovementRefundReturn:
		return wire.Marshal(v.refund(line.Refund()))
	case engine.MovementWithdrawal:
		return wire.Marshal(object{
			ID: "po_" + line.TransactionID, Object: "payout", Status: "paid",
			Amount: line.Amount, Currency: strings.ToLower(line.Currency), Created: line.At.Unix(),
		})
	case engine.MovementReversal:
		return wire.Marshal(v.disputes()[0])
	default:
		return wire.Marshal(v.dispute(v.Aliases[1], v.Dispute))
	}
}

// OutsideSale implements engine.Provider.
func (Provider) OutsideSale(t engine.Transaction) (engine.Transaction, engine.Terms, bool) {
	decimals, known := wire.Decimals(currencies, strings.ToLower(t.Currency))
	t.Channel, t.Decimals, t.Detail = "card", decimals, wire.Marshal(detail{HasCard: true, CaptureMethod: "automatic"})
	return t, engine.Terms{
		IDFormats: idFormats,
		Private:   wire.Marshal(private{Amount: t.Amount, Metadata: map[string]string{"ref": t.Reference}}),
	}, known
}

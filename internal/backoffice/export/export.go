// Package export writes payments, refunds and payouts as CSV that is safe to open in a spreadsheet.
package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Request says what to export.
type Request struct {
	store.Period
	Kinds []operation.Kind
	// ByPaidAt selects operations by the time when they were paid, not by the time when they were accepted.
	ByPaidAt bool
	// Zone is the time zone that times are written in.
	Zone *time.Location
}

// byteOrderMark tells Excel that a CSV file is UTF-8.
const byteOrderMark = "\uFEFF"

var header = []string{
	"id", "object", "tenant", "livemode", "status", "amount", "currency", "amount_captured", "amount_refunded",
	"order_id", "payment_id", "method", "gateway", "gateway_account", "gateway_reference", "transaction_id",
	"bank", "account_number", "account_name", "description", "failure_code", "review_reason", "created_at", "paid_at",
}

// Write streams the CSV, and returns how many rows follow its header.
func Write(ctx context.Context, s *store.Store, out io.Writer, request Request) (rows int, err error) {
	if _, err := io.WriteString(out, byteOrderMark); err != nil {
		return 0, err
	}
	table := csv.NewWriter(out)
	if err := table.Write(header); err != nil {
		return 0, err
	}
	err = s.EachOperation(ctx, request.Period, request.Kinds, request.ByPaidAt, func(op *operation.Operation) error {
		rows++
		return table.Write(row(op, request.Zone))
	})
	if err != nil {
		return rows, err
	}
	table.Flush()
	return rows, table.Error()
}

func row(op *operation.Operation, zone *time.Location) []string {
	var captured, refunded string
	if op.Kind == operation.Charge {
		captured, refunded = op.Captured().Decimal(), money.Money{Minor: op.Refunded, Currency: op.Amount.Currency}.Decimal()
	}
	route, to := op.MainRoute(), op.Details.Destination
	return []string{
		string(op.ID), op.Kind.Object(), op.Tenant, strconv.FormatBool(op.Live), string(op.Status),
		op.Amount.Decimal(), string(op.Amount.Currency), captured, refunded,
		escapeText(op.OrderID), string(op.PaymentID), escapeText(op.Details.Method.Channel()),
		route.Provider, route.Account, op.ID.Reference(cmp.Or(op.Main.Attempt, len(op.Attempts))), escapeText(op.Main.ID),
		escapeText(to.Bank), escapeText(to.AccountNumber), escapeText(to.AccountName), escapeText(cmp.Or(op.Details.Description, op.Details.Reason)),
		string(op.Failure.Code), string(op.Reviews.MostSerious().Reason), formatTime(op.CreatedAt, zone), formatTime(op.PaidAt, zone),
	}
}

func formatTime(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format(time.RFC3339)
}

var (
	// formula also matches after a semicolon, because a spreadsheet with an Indonesian or European locale starts a new cell there.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([\s\p{Z}"]*[=+\-@＝＋－＠])`)
	// changedBySpreadsheet matches values that a spreadsheet would change. For example, a spreadsheet drops leading zeros, shortens
	// a number of 12 or more digits, and reads 1E5 as 100000.
	changedBySpreadsheet = regexp.MustCompile(`^(0[0-9]+|[0-9]{12,}|[0-9]+[eE][0-9]+)$|^['\t\r]`)
)

// escapeText adds an apostrophe where a spreadsheet would read a user's or gateway's text as a number or a formula.
func escapeText(value string) string {
	value = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar // the file may be printed to a terminal
		}
		return r
	}, value)
	if changedBySpreadsheet.MatchString(value) {
		value = "'" + value
	}
	return formula.ReplaceAllString(value, "$1'$2")
}

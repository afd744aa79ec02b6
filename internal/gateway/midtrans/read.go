package midtrans

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

var (
	errNotFound   = errors.New("transaction not found")
	errOtherOrder = errors.New("reply is not for this order")
	errOtherID    = errors.New("reply is for another transaction")
	errInvalidID  = errors.New("invalid order or transaction ID")
)

// Read asks by reference, which shows only the newest transaction, and then by
// ID for the others. A failed request fails the read, since a partial list could
// pass for "not paid". The exception is a mere claim beside a payment that was found.
func (c *client) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	if query.Kind == operation.Refund {
		return c.readRefunds(ctx, query)
	}
	var found []operation.Transaction
	asked := map[string]bool{}
	for i, id := range slices.Concat([]string{query.Reference}, query.KnownIDs, query.HintedIDs) {
		if asked[id] {
			continue
		}
		asked[id] = true
		claimed := i > len(query.KnownIDs)
		t, err := c.status(ctx, query, id, claimed)
		switch {
		case errors.Is(err, errNotFound), claimed && err != nil && (isForeign(err) || slices.ContainsFunc(found, isPaid)):
			// Anyone who holds one signed callback can claim any ID. That must
			// not keep the payment's own transactions from being read.
		case err != nil:
			return nil, err
		default:
			asked[t.ID] = true
			found = append(found, t)
		}
	}
	return found, nil
}

func isPaid(t operation.Transaction) bool { return t.Status == operation.Succeeded }

func isForeign(err error) bool {
	return errors.Is(err, errInvalidID) || errors.Is(err, errOtherOrder) || errors.Is(err, errOtherID)
}

// status reads one order ID or transaction ID.
func (c *client) status(ctx context.Context, query gateway.Query, id string, claimed bool) (operation.Transaction, error) {
	a, err := c.lookUp(ctx, query.Reference, id, claimed)
	if err != nil {
		return operation.Transaction{}, err
	}
	t, err := a.transaction(query.Details, c.cleaner(""))
	if query.Details.ManualCapture {
		// Midtrans gives the time of the hold, and none for the capture.
		t.PaidAt = time.Time{}
	}
	return t, err
}

func (c *client) lookUp(ctx context.Context, reference, id string, claimed bool) (answer, error) {
	a, err := c.askAbout(ctx, http.MethodGet, id, "status")
	if err != nil {
		return answer{}, err
	}
	// A transaction that was found can carry any status_code, even an error's.
	if a.TransactionStatus == "" {
		if a.code == codeNotFound && (a.httpStatus == http.StatusOK || a.httpStatus == http.StatusNotFound) {
			return answer{}, errNotFound
		}
		return answer{}, a.rejection(c.cleaner(""))
	}
	return a, a.belongs(reference, id, claimed)
}

// Close uses expire, which acts only on a pending transaction. Cancel would also
// void a card that was captured a moment ago.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	a, err := c.askAbout(ctx, http.MethodPost, transactionID, "expire")
	if err != nil {
		return operation.Transaction{}, err
	}
	clean := c.cleaner("")
	if a.code != codeExpired && a.code != codeOK {
		return operation.Transaction{}, a.rejection(clean)
	}
	if err := a.belongs(query.Reference, transactionID, false); err != nil {
		return operation.Transaction{}, err
	}
	return a.transaction(query.Details, clean)
}

// askAbout calls /v2/{id}/{verb}. It sends no Idempotency-Key, since Midtrans
// shares keys between endpoints and neither verb needs one.
func (c *client) askAbout(ctx context.Context, method, id, verb string) (answer, error) {
	path, err := pathOf(id, verb)
	if err != nil {
		return answer{}, err
	}
	return ask(ctx, c.request(method, path))
}

func pathOf(id, verb string) (string, error) {
	if !wire.Text(id).IsID() {
		return "", errInvalidID
	}
	return "/v2/" + id + "/" + verb, nil
}

// belongs checks that the reply to a request about id is about that ID, and
// about our reference.
func (r report) belongs(reference, id string, claimed bool) error {
	if id != reference && string(r.TransactionID) != id {
		return errOtherID
	}
	// For DANA and on some accounts, order_id repeats the transaction ID. The
	// reply then proves no tie to the reference, and a callback cannot supply
	// one: its signature does not cover transaction_id.
	if string(r.OrderID) == reference || !claimed && r.OrderID == r.TransactionID {
		return nil
	}
	return errOtherOrder
}

package chaos

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// gatewayAccount is one account of one tenant. Its Tenant has the account's ID and key.
type gatewayAccount struct {
	devstack.Tenant
	gateway *plan.Gateway
}

// closeBooks does what a finance team does at month end, with the real commands. It finds the news that no callback has brought.
func (r *run) closeBooks(ctx context.Context) error {
	if _, err := r.stack.Sekali(ctx, "reconcile", "--since", "1d", "--rate", "100"); err != nil {
		return err
	}
	books, err := r.gatherBooks(ctx)
	if err != nil {
		return err
	}
	for _, dispute := range books.Disputes {
		if r.accounts[dispute.GatewayAccount].gateway.ShowsOnlyChargeback && dispute.Status != "won" && plan.HasWon(r.stack.Simulator, dispute.PaymentID) {
			_, resolveErr := r.stack.Sekali(ctx, "dispute", "resolve", dispute.ID, "--outcome", "won", "--operator", "ani", "--reason", "I looked at the ledger")
			err = errors.Join(err, resolveErr)
		}
	}
	r.booksClosed = true
	return err
}

func (r *run) gatherBooks(ctx context.Context) (*check.Books, error) {
	books := &check.Books{Merchants: map[string]string{}}
	for id, account := range r.accounts {
		books.Merchants[id] = simulator.MerchantID(account.ServerKey)
	}
	for _, tenant := range r.tenants {
		api := r.client(tenant, 1)
		entries, entriesErr := api.LedgerEntries(ctx, "limit=1000")
		disputes, disputesErr := api.Disputes(ctx, "limit=1000")
		if err := errors.Join(entriesErr, disputesErr); err != nil {
			return nil, err
		}
		books.Entries, books.Disputes = append(books.Entries, entries...), append(books.Disputes, disputes...)
	}
	return books, nil
}

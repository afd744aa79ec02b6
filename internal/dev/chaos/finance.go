package chaos

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// readRate is how many reads a second each account gets while the books are closed.
const readRate = "100"

// fees are what every account pays.
var fees = simulator.Fees{BasisPoints: 290, Flat: 30, Dispute: 1500, TaxBasisPoints: 1100}

// gatewayAccount is one account of one tenant. Its Tenant has the account's ID and key.
type gatewayAccount struct {
	devstack.Tenant
	gateway *plan.Gateway
}

// closeBooks does what a finance team does at month end, with the real commands. It finds the news that no callback has brought.
func (r *run) closeBooks(ctx context.Context) error {
	if _, err := r.stack.Sekali(ctx, "reconcile", "--since", "1d", "--rate", readRate); err != nil {
		return err
	}
	if err := r.readReports(ctx); err != nil {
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

// readReports gives Sekali every account's settlement report, which is the only source of fees.
func (r *run) readReports(ctx context.Context) error {
	until := time.Now().Add(2 * keysExpire).Format(time.RFC3339) // The gateways' clock has jumped ahead.
	_, err := r.stack.Sekali(ctx, "settlement", "sync", "--since", "1d", "--until", until, "--rate", readRate)
	for _, account := range r.accounts {
		if account.gateway.ReportFile {
			err = errors.Join(err, r.importReport(ctx, account))
		}
	}
	return err
}

func (r *run) importReport(ctx context.Context, account gatewayAccount) error {
	report, err := r.stack.Simulator.Report(account.ServerKey)
	if err != nil {
		return err
	}
	file := filepath.Join(r.stack.Dir, account.AccountID+".csv")
	if err := os.WriteFile(file, report, 0o600); err != nil {
		return err
	}
	_, err = r.stack.Sekali(ctx, "settlement", "import", "--gateway-account", account.AccountID, "--rate", readRate, file)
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

package simulation

import (
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

const (
	tenantID  = "ten_simulated"
	publicURL = "https://sekali.example"
	// Each gateway has an account at firstHost. Midtrans and Xendit have a spare one at spareHost, for failover.
	firstHost = "first.example"
	spareHost = "spare.example"
)

// account is one of the tenant's gateway accounts.
type account struct {
	store.Account
	host string
	// key names the account's merchant in the simulator.
	key string
}

var box = sync.OnceValue(func() *secret.Box { return must(secret.NewBox(strings.Repeat("A", 43) + "=")) })

// accounts lists the tenant's accounts by priority. They are the same for every order.
var accounts = sync.OnceValue(func() (all []account) {
	add := func(provider, host string) {
		merchant := simulator.NewMerchant(provider, host)
		row := store.Account{Provider: provider, Tenant: tenantID, BaseURL: "https://" + host + merchant.Path, Enabled: true, MaySend: true}
		row.ID = "gwa_" + (provider + strings.TrimSuffix(host, ".example") + strings.Repeat("a", 26))[:26]
		row.CardsSince, row.SealedCredentials = epoch.Add(time.Duration(len(all))*time.Second-day), box().Seal(row.ID, merchant.Credentials)
		all = append(all, account{row, host, merchant.Key})
	}
	for _, provider := range simulator.Providers() {
		add(provider, firstHost)
	}
	add(plan.Midtrans.Name, spareHost)
	add(plan.Xendit.Name, spareHost)
	return all
})

// merchants gives the simulator's merchant ID for each account's ID.
var merchants = sync.OnceValue(func() map[string]string {
	ids := map[string]string{}
	for _, a := range accounts() {
		ids[a.ID] = simulator.MerchantID(a.key)
	}
	return ids
})

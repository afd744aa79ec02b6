package account

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway/providers"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// named reads "midtrans", "stripe new paused" or "xendit payouts": a provider, then its state and uses.
func named(description string) store.RoutingAccount {
	words := strings.Fields(description)
	account := store.RoutingAccount{ID: words[0], Provider: words[0], MaySend: true}
	for _, word := range words[1:] {
		switch word {
		case "new":
			account.CardsSince = time.Unix(1, 0)
		case "paused":
			account.Paused = true
		case "disabled":
			account.MaySend = false
		default:
			account.Uses = append(account.Uses, word)
		}
	}
	return account
}

func TestAccountsAreChosenByUseStateAndAge(t *testing.T) {
	charge := func(method operation.Method, amount money.Money, gateway string) *operation.Operation {
		return &operation.Operation{Kind: operation.Charge, Amount: amount, Details: operation.Details{
			Method: method, Gateway: gateway, Customer: operation.Customer{Name: "Sari"},
		}}
	}
	rupiah, byCard := money.Major(150_000, "IDR"), operation.Method{Type: operation.Card}
	card, dollars := charge(byCard, rupiah, ""), charge(byCard, money.Major(42, "USD"), "")
	transfer := charge(operation.Method{Type: operation.VirtualAccount, Bank: "bni"}, rupiah, "")
	payout := &operation.Operation{Kind: operation.Payout, Amount: rupiah, Details: operation.Details{
		Destination: operation.Destination{Bank: "bca", AccountNumber: "1234567890", AccountName: "Sari"},
	}}
	refund := &operation.Operation{Kind: operation.Refund, Amount: rupiah, Details: payout.Details}

	directory := NewDirectory(nil, nil, providers.All(), "", time.Now)
	for name, c := range map[string]struct {
		op *operation.Operation
		// accounts are in the order of priority. want lists the routes, or is the refusal's code and field.
		accounts, want string
	}{
		"a new account gets no cards":              {card, "xendit new, midtrans", "midtrans"},
		"unless it is named":                       {charge(byCard, rupiah, "xendit"), "xendit new, midtrans", "xendit"},
		"or only it takes the currency":            {dollars, "midtrans, stripe new", "stripe"},
		"or the older one is no longer for cards":  {card, "midtrans qris, xendit new", "xendit"},
		"a card does not leave a paused account":   {card, "midtrans paused, xendit new", "unavailable"},
		"nor a disabled one":                       {card, "midtrans disabled, xendit new", "unavailable"},
		"nor one that refuses its amount":          {charge(byCard, money.Money{Minor: 15_000_050, Currency: "IDR"}, ""), "midtrans, stripe new", "invalid_request amount"},
		"accounts of one age are never guessed":    {card, "midtrans, xendit, stripe new", "invalid_request gateway"},
		"also while one of them is paused":         {card, "midtrans paused, xendit", "invalid_request gateway"},
		"the only enabled one of them keeps cards": {card, "midtrans disabled, xendit", "xendit"},
		"other methods go by priority":             {transfer, "xendit new, midtrans", "xendit midtrans"},
		"and pass over a paused account":           {transfer, "xendit paused, midtrans", "midtrans"},
		"and one for other uses":                   {transfer, "xendit payouts, midtrans payments", "midtrans"},
		"payouts are not payments":                 {payout, "xendit payments", "invalid_request gateway"},
		"a paused account makes no new payout":     {payout, "xendit paused", "unavailable"},
		"but still refunds by payout":              {refund, "xendit paused payouts", "xendit"},
	} {
		var accounts []store.RoutingAccount
		for description := range strings.SplitSeq(c.accounts, ",") {
			accounts = append(accounts, named(description))
		}
		routes, err := choose(directory.offers(accounts, c.op), c.op)
		var got []string
		for _, route := range routes {
			got = append(got, route.Account)
		}
		if err != nil {
			var refusal *problem.Error
			require.ErrorAs(t, err, &refusal)
			got = []string{string(refusal.Code), refusal.Param}
		}
		assert.Equal(t, c.want, strings.TrimSpace(strings.Join(got, " ")), name)
	}
}

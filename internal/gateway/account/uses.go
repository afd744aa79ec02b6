package account

import (
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
)

// Each of an account's uses is a method type, such as "card", or one of the other words below.
const (
	cards = string(operation.Card)
	// payments stands for every method type.
	payments = "payments"
	payouts  = "payouts"
	allUses  = "all"
	noUses   = "none"
)

func useOf(op *operation.Operation) string {
	if op.GatewayKind() == operation.Payout {
		return payouts
	}
	return string(op.Details.Method.Type)
}

// allows reports whether an account with the given uses may be chosen for use.
func allows(uses []string, use string) bool {
	return len(uses) == 0 || slices.Contains(uses, use) || use != payouts && slices.Contains(uses, payments)
}

// parseUses checks the uses that an operator named. It returns an empty list for "all".
func parseUses(provider gateway.Provider, named []string) ([]string, error) {
	offered := []string{payments}
	if len(provider.Payouts) > 0 {
		offered = append(offered, payouts)
	}
	for _, channel := range provider.Channels {
		if use, _, _ := strings.Cut(channel.Name, "/"); !slices.Contains(offered, use) {
			offered = append(offered, use)
		}
	}
	invalid := problem.Invalid("uses", "must be %s, %s, or some of what %s offers: %s", allUses, noUses, provider.Name, strings.Join(offered, ", "))
	var uses []string
	for _, use := range named {
		use = strings.ToLower(strings.TrimSpace(use))
		switch alone := len(named) == 1; {
		case alone && use == allUses:
			return []string{}, nil
		case alone && use == noUses, slices.Contains(offered, use):
			uses = append(uses, use)
		default:
			return nil, invalid
		}
	}
	if len(uses) == 0 {
		return nil, invalid
	}
	slices.Sort(uses)
	return slices.Compact(uses), nil
}

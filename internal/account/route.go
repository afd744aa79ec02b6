package account

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

type names struct {
	accounts []store.AccountName
	readAt   time.Time
}

func (d *Directory) namesOf(ctx context.Context, tenant string) ([]store.AccountName, error) {
	if cached, ok := d.names.Get(tenant); ok && time.Since(cached.readAt) < namesLifetime {
		return cached.accounts, nil
	}
	now := time.Now()
	accounts, err := d.store.AccountNames(ctx, tenant)
	if err == nil {
		d.names.Add(tenant, names{accounts, now})
	}
	return accounts, err
}

// Routes lists, by priority, the enabled accounts that can take a charge or a payout.
func (d *Directory) Routes(ctx context.Context, op *operation.Operation) ([]operation.Route, error) {
	accounts, err := d.namesOf(ctx, op.Tenant)
	if err != nil {
		return nil, err
	}
	var routes []operation.Route
	var refused *gateway.Refusal
	var disabled bool
	for _, account := range accounts {
		if wanted := op.Details.Gateway; wanted != "" && wanted != account.ID && wanted != account.Provider {
			continue
		}
		switch rules, refusal := d.providers[account.Provider].Offer(op.Amount, op.Details); {
		case refusal != nil:
			refused = refusal.Or(refused)
		case !account.Sends:
			disabled = true
		default:
			routes = append(routes, operation.Route{Account: account.ID, Provider: account.Provider, Rules: rules})
		}
	}
	switch {
	case len(routes) > 1 && op.Details.Method.Type == operation.Card:
		return nil, problem.Invalid("gateway", "must name the account that issued the card token, since several could take this payment")
	case len(routes) > 0:
		return routes, nil
	case disabled:
		return nil, problem.New(problem.Unavailable, "Sending is off for every gateway account that could take this.")
	case refused != nil:
		return nil, invalid(refused)
	case len(accounts) == 0:
		return nil, problem.Invalid("gateway", "cannot be chosen, because this tenant has no gateway account: add one with `sekali gateway add`")
	default:
		return nil, problem.Invalid("gateway", "names no account or provider of this tenant")
	}
}

// EveryRoute lists, by priority, each account that could ever have taken a charge
// or a payout, also if it is now disabled, paused or limited to other uses.
func (d *Directory) EveryRoute(ctx context.Context, op *operation.Operation) ([]operation.Route, error) {
	accounts, err := d.namesOf(ctx, op.Tenant)
	var routes []operation.Route
	for _, account := range accounts {
		if wanted := op.Details.Gateway; wanted != "" && wanted != account.ID && wanted != account.Provider {
			continue
		}
		if rules, refusal := d.providers[account.Provider].Offer(op.Amount, op.Details); refusal == nil {
			routes = append(routes, operation.Route{Account: account.ID, Provider: account.Provider, Rules: rules})
		}
	}
	return routes, err
}

// AmendRules returns the rules for a capture or cancel, if the gateway can carry its amount.
func (d *Directory) AmendRules(op *operation.Operation) (operation.Rules, error) {
	provider := d.providers[op.Payment.PaidThrough().Provider]
	return provider.AmendRules, invalid(provider.Carries(op.Payment.Details.Method, op.Amount))
}

// RefundRoutes sends a refund back the way its payment came or, only where that
// is impossible, by payout to its destination.
func (d *Directory) RefundRoutes(ctx context.Context, op *operation.Operation, now time.Time) ([]operation.Route, error) {
	payment := op.Payment
	route := payment.PaidThrough()
	provider := d.providers[route.Provider]
	obstacle := "the gateway has not reported this payment's transaction"
	if op.Target.ID != "" {
		obstacle = provider.RefundObstacle(op.Target, op.Amount == payment.Captured(), now.Sub(payment.PaidAt))
	}
	switch byPayout := op.WireKind() == operation.Payout; {
	case obstacle == "" && byPayout:
		return nil, problem.Invalid("destination", "must be left out, because this payment can be refunded the way it came")
	case byPayout:
		return d.Routes(ctx, op)
	case obstacle != "":
		return nil, &problem.Error{Code: problem.DestinationRequired, Param: "destination",
			Detail: "Give a destination to refund by payout, because " + obstacle + "."}
	}
	route.Rules = provider.RefundRules
	return []operation.Route{route}, invalid(provider.Carries(payment.Details.Method, op.Amount))
}

func invalid(refusal *gateway.Refusal) error {
	if refusal == nil {
		return nil
	}
	return problem.Invalid(refusal.Param, "%s", refusal.Reason)
}

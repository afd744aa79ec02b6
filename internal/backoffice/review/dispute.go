package review

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// ResolveDispute records a named person's word that a dispute is won or lost. It is for a result that the gateway does not report.
func (s Service) ResolveDispute(ctx context.Context, text string, decision operation.Decision) (resource.Dispute, error) {
	decision, err := normalizeDecision(decision)
	if err != nil {
		return resource.Dispute{}, err
	}
	id := operation.ID(strings.ToLower(strings.TrimSpace(text)))
	found, err := s.Store.Dispute(ctx, "", id)
	if errors.Is(err, store.ErrNotFound) {
		return resource.Dispute{}, problem.New(problem.NotFound, "there is no dispute %q: a dispute's ID starts with %s", text, operation.DisputePrefix)
	} else if err != nil {
		return resource.Dispute{}, err
	}
	payment := found.Payment
	var refusal error
	if err := s.Committer.Apply(ctx, payment, func(now time.Time) {
		refusal = payment.DecideDispute(id, operation.DisputeStatus(decision.Outcome), decision.Operator, decision.Reason, now)
	}); err != nil {
		return resource.Dispute{}, err
	}
	if refusal != nil {
		return resource.Dispute{}, refusal
	}
	slog.InfoContext(ctx, "resolved by an operator", "tenant", payment.Tenant, "id", id, "outcome", decision.Outcome, "operator", decision.Operator)
	return resource.NewDispute(payment, payment.Dispute(id)), nil
}

// Disputes lists the disputes that have a status, with the nearest deadline first. An empty tenant or account means all of them.
func (s Service) Disputes(ctx context.Context, tenant, account string, status operation.DisputeStatus) (all []resource.Dispute, err error) {
	if !slices.Contains(resource.DisputeStatuses(), status) {
		return nil, problem.Invalid("status", "must be one of %v", resource.DisputeStatuses())
	}
	for cursor := operation.ID(""); ; {
		page, err := s.Store.Disputes(ctx, store.DisputeFilter{Tenant: tenant, Status: status}, cursor, MaxLimit)
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			if dispute := resource.NewDispute(row.Payment, row.Dispute); account == "" || account == dispute.GatewayAccount {
				all = append(all, dispute)
			}
			cursor = row.ID
		}
		if len(page) < MaxLimit {
			slices.SortStableFunc(all, func(a, b resource.Dispute) int { return cmp.Compare(deadline(a), deadline(b)) })
			return all, nil
		}
	}
}

// deadline puts a dispute that has no deadline last.
func deadline(dispute resource.Dispute) int64 {
	if dispute.DueBy == nil {
		return math.MaxInt64
	}
	return dispute.DueBy.Unix()
}

package api

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/backoffice/timeline"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
)

func (s server) operationRoutes(router *gin.Engine) {
	router.POST("/v1/payments", s.withScope(s.submit(withoutPathID(intake.ParsePayment)), tenant.Payments))
	router.POST("/v1/payments/:id/capture", s.withScope(s.submit(intake.ParseCapture), tenant.Payments))
	router.POST("/v1/payments/:id/cancel", s.withScope(s.submit(intake.ParseCancel), tenant.Payments))
	router.POST("/v1/payments/:id/refresh", s.withScope(s.withOperation(operation.Charge, s.refresh), tenant.Payments))
	router.POST("/v1/refunds", s.withScope(s.submit(withoutPathID(intake.ParseRefund)), tenant.Refunds))
	router.POST("/v1/payouts", s.withScope(s.submit(withoutPathID(intake.ParsePayout)), tenant.Payouts))
	router.GET("/v1/idempotency/stats", s.withScope(s.showStats, tenant.Read))
	for _, kind := range []operation.Kind{operation.Charge, operation.Refund, operation.Payout} {
		path := "/v1/" + kind.Object() + "s"
		router.GET(path, s.withScope(s.listOperations(kind), tenant.Read))
		router.GET(path+"/:id", s.withScope(s.withOperation(kind, s.showOperation), tenant.Read))
		router.GET(path+"/:id/timeline", s.withScope(s.withOperation(kind, s.showTimeline), tenant.Read))
	}
}

type tenantHandler = func(*gin.Context, store.Grant) error

// withOperation loads the operation that the path names.
func (s server) withOperation(kind operation.Kind, handle func(*gin.Context, *operation.Operation) error) tenantHandler {
	return func(c *gin.Context, grant store.Grant) error {
		id := operation.ID(c.Param("id"))
		if id.Kind() != kind {
			return store.ErrNotFound
		}
		op, err := s.Store.Operation(c.Request.Context(), grant.Tenant, id)
		if err != nil {
			return err
		}
		return handle(c, op)
	}
}

func (s server) showOperation(c *gin.Context, op *operation.Operation) error {
	return writeOperation(c, op, true)
}

func (s server) refresh(c *gin.Context, op *operation.Operation) error {
	result, err := s.Refresher.Refresh(c.Request.Context(), op)
	if err != nil {
		return err
	}
	return writeOperation(c, op, result != operation.ReadFailed)
}

func writeOperation(c *gin.Context, op *operation.Operation, final bool) error {
	object, err := resource.JSON(op)
	if err == nil {
		writeObject(c, http.StatusOK, object, final)
	}
	return err
}

func (s server) listOperations(kind operation.Kind) tenantHandler {
	return func(c *gin.Context, grant store.Grant) error {
		q := newQuery(c)
		filter := readFilter(q, kind)
		cursor, limit, err := q.page()
		if err != nil {
			return err
		}
		ops, err := s.Store.Operations(c.Request.Context(), grant.Tenant, filter, operation.ID(cursor), limit+1)
		if err != nil {
			return notFoundAsBadCursor(err)
		}
		objects := make([]json.RawMessage, len(ops))
		for i, op := range ops {
			if objects[i], err = resource.JSON(op); err != nil {
				return err
			}
		}
		writePage(c, objects, limit, func(last int) string { return string(ops[last].ID) })
		return nil
	}
}

func readFilter(q *query, kind operation.Kind) store.Filter {
	filter := store.Filter{
		Kind: kind, Status: q.oneOf("status", operation.Statuses()), NeedsReview: q.boolean("needs_review"),
		CreatedAfter: q.time("created_after"), CreatedBefore: q.time("created_before"),
		PaidAfter: q.time("paid_after"), PaidBefore: q.time("paid_before"),
	}
	switch kind {
	case operation.Payout:
		filter.OrderID = q.text("reference")
	case operation.Refund:
		filter.PaymentID = operation.ID(q.text("payment_id"))
	default:
		filter.OrderID = q.text("order_id")
	}
	return filter
}

func (s server) showTimeline(c *gin.Context, op *operation.Operation) error {
	cursor, limit, err := newQuery(c).page()
	if err != nil {
		return err
	}
	skip, err := strconv.ParseUint("0"+cursor, 10, 16)
	if err != nil {
		return errBadCursor
	}
	entries, err := s.Timelines.List(c.Request.Context(), op)
	if err != nil {
		return err
	}
	rest := append([]timeline.Entry{}, entries[min(int(skip), len(entries)):]...)
	writePage(c, rest, limit, func(last int) string { return strconv.Itoa(int(skip) + last + 1) })
	return nil
}

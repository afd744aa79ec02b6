package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/backoffice/export"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
)

func (s server) bookRoutes(router *gin.Engine) {
	router.GET("/v1/disputes", s.withScope(s.listDisputes, tenant.Read))
	router.GET("/v1/disputes/:id", s.withScope(s.showDispute, tenant.Read))
	router.GET("/v1/ledger_entries", s.withScope(s.listEntries, tenant.Read))
	router.GET("/v1/ledger_entries/export", s.withScope(s.exportEntries, tenant.Read))
}

func (s server) listDisputes(c *gin.Context, grant store.Grant) error {
	q := newQuery(c)
	filter := store.DisputeFilter{
		Tenant: grant.Tenant, PaymentID: operation.ID(q.text("payment_id")),
		Status: q.oneOf("status", resource.DisputeStatuses()),
	}
	cursor, limit, err := q.page()
	if err != nil {
		return err
	}
	rows, err := s.Store.Disputes(c.Request.Context(), filter, operation.ID(cursor), limit+1)
	if err != nil {
		return notFoundAsBadCursor(err)
	}
	disputes := make([]resource.Dispute, len(rows))
	for i, row := range rows {
		disputes[i] = resource.NewDispute(row.Payment, row.Dispute)
	}
	writePage(c, disputes, limit, func(last int) string { return string(disputes[last].ID) })
	return nil
}

func (s server) showDispute(c *gin.Context, grant store.Grant) error {
	found, err := s.Store.Dispute(c.Request.Context(), grant.Tenant, operation.ID(c.Param("id")))
	if err == nil {
		c.JSON(http.StatusOK, resource.NewDispute(found.Payment, found.Dispute))
	}
	return err
}

func (s server) listEntries(c *gin.Context, grant store.Grant) error {
	q := newQuery(c)
	filter := readEntryFilter(q)
	cursor, limit, err := q.page()
	if err != nil {
		return err
	}
	rows, err := s.Store.LedgerEntries(c.Request.Context(), grant.Tenant, filter, cursor, limit+1)
	if err != nil {
		return notFoundAsBadCursor(err)
	}
	entries := make([]resource.LedgerEntry, len(rows))
	for i, row := range rows {
		entries[i] = resource.NewLedgerEntry(row)
	}
	writePage(c, entries, limit, func(last int) string { return entries[last].ID })
	return nil
}

func (s server) exportEntries(c *gin.Context, grant store.Grant) (err error) {
	q := newQuery(c)
	request := export.Entries{Tenant: grant.Tenant, EntryFilter: readEntryFilter(q)}
	if request.Zone, err = export.ParseZone(q.text("time_zone")); err != nil {
		return err
	}
	if err := q.finish("export"); err != nil {
		return err
	}
	return request.Download(c.Request.Context(), s.Store, c.Writer)
}

func readEntryFilter(q *query) store.EntryFilter {
	return store.EntryFilter{
		Account: q.text("gateway_account"), PaymentID: q.text("payment_id"), Type: q.oneOf("type", ledger.Types()),
		From: q.time(q.eitherName("occurred_after", "created_after")), Until: q.time(q.eitherName("occurred_before", "created_before")),
	}
}

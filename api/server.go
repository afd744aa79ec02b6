// Package api translates HTTP to use cases and back.
package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/engine/callback"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
	"github.com/sekali/sekali/internal/tenant"
)

type server struct {
	*app.App
	limits limits
	// Health checks have a budget of their own, so that a flood of wrong keys does not delay them.
	health, anonymous budget
}

// Handler returns every route.
func Handler(a *app.App) http.Handler {
	s := server{a, newLimits(a.Config.RateLimit, a.Store), newHealthBudget(), newAnonymousBudget()}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.Use(observe, gin.CustomRecoveryWithWriter(nil, recovered))
	router.NoRoute(s.open(func(*gin.Context) error { return problem.New(problem.NotFound, "There is no such route.") }))
	router.NoMethod(s.open(func(*gin.Context) error {
		return problem.New(problem.MethodNotAllowed, "This route does not take that method.")
	}))

	router.GET("/healthz", s.health.spend, s.open(s.alive))
	router.GET("/readyz", s.health.spend, s.open(s.ready))
	router.GET("/openapi.json", s.anonymous.spend, s.open(describe))
	router.POST("/callbacks/:account", s.open(s.callback))

	s.operationRoutes(router)
	s.webhookRoutes(router)
	router.GET("/v1/events", s.scoped(s.listEvents, tenant.Read))
	return router
}

// tenantKey is where a request keeps its tenant's ID, for the log.
const tenantKey = "tenant"

// observe names, counts, logs and traces every request but the health checks.
func observe(c *gin.Context) {
	route := c.Request.Method + " " + c.FullPath()
	switch c.FullPath() {
	case "/healthz", "/readyz":
		return
	case "":
		route = "unmatched" // its method and path are anyone's to choose
	}
	ctx, request := telemetry.BeginRequest(c.Request, route)
	c.Request = c.Request.WithContext(ctx)
	c.Header(telemetry.RequestIDHeader, request.ID)
	c.Next()
	if inFlood(c) {
		request.Count(c.Writer.Status())
		return
	}
	id := operation.ID(c.Param("id"))
	if location := c.Writer.Header().Get("Location"); location != "" {
		id = operation.ID(path.Base(location))
	}
	if !id.Valid() {
		id = ""
	}
	request.End(ctx, c.Writer.Status(), c.GetString(tenantKey), id)
}

// open adapts a handler that needs no API key.
func (s server) open(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			s.anonymous.spend(c)
			writeProblem(c, err)
		}
	}
}

// scoped adapts a handler that acts for the tenant whose key has one of the scopes.
func (s server) scoped(handle func(*gin.Context, store.Grant) error, scopes ...tenant.Scope) gin.HandlerFunc {
	return s.open(func(c *gin.Context) error {
		scheme, key, _ := strings.Cut(c.GetHeader("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			key = ""
		}
		grant, err := s.Tenants.Authorize(c.Request.Context(), strings.TrimSpace(key), scopes...)
		if grant.Tenant != "" {
			trust(c) // even if the key lacks the scope
		}
		if err != nil {
			return err
		}
		c.Set(tenantKey, grant.Tenant)
		if err := s.limits.admit(c, grant.Tenant); err != nil {
			return err
		}
		return handle(c, grant)
	})
}

// recovered logs no part of the request, which holds secrets.
func recovered(c *gin.Context, cause any) {
	slog.ErrorContext(c.Request.Context(), "panic", "route", c.FullPath(), "stack", string(debug.Stack()))
	writeProblem(c, fmt.Errorf("panic: %v", cause))
}

func (s server) alive(c *gin.Context) error {
	c.String(http.StatusOK, "ok\n")
	return nil
}

// ready asks only whether the database takes writes: without Temporal, payments are still accepted.
func (s server) ready(c *gin.Context) error {
	if err := s.Store.Ready(c.Request.Context()); err != nil {
		return err
	}
	return s.alive(c)
}

func (s server) callback(c *gin.Context) error {
	account, err := s.Callbacks.Account(c.Request.Context(), c.Param("account"))
	if err != nil {
		return err
	}
	body, err := readBody(c)
	if err != nil {
		return err
	}
	verified, err := callback.Verify(c.Request.Context(), account, c.Request.Header, body)
	if err != nil {
		if s.anonymous.spend(c); !inFlood(c) {
			slog.WarnContext(c.Request.Context(), "callback refused", "account", account.ID, "error", err)
		}
		return err
	}
	// Only now does it count against the account, or forgeries would use up the account's rate.
	trust(c)
	if err := s.limits.admit(c, account.ID); err != nil {
		return err
	}
	if err := s.Callbacks.Receive(c.Request.Context(), account, verified); err != nil {
		return err
	}
	return s.alive(c)
}

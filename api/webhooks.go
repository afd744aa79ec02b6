package api

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
	"github.com/sekali/sekali/internal/webhook"
)

const endpointsPath = "/v1/webhook_endpoints"

func (s server) webhookRoutes(router *gin.Engine) {
	router.POST(endpointsPath, s.withScope(s.createEndpoint, tenant.Webhooks))
	router.GET(endpointsPath, s.withScope(s.listEndpoints, tenant.Webhooks))
	endpointRoutes := router.Group(endpointsPath + "/:id")
	endpointRoutes.GET("", s.forEndpoint(showEndpoint(s.Store.Endpoint)))
	endpointRoutes.DELETE("", s.forEndpoint(s.deleteEndpoint))
	endpointRoutes.POST("/enable", s.forEndpoint(showEndpoint(s.Store.EnableEndpoint)))
	endpointRoutes.POST("/rotate_secret", s.forEndpoint(s.rotateSecret))
	endpointRoutes.GET("/deliveries", s.forEndpoint(s.listDeliveries))
	endpointRoutes.GET("/deliveries/:event_id", s.forEndpoint(s.getDelivery))
	endpointRoutes.POST("/deliveries/:event_id/redeliver", s.forEndpoint(s.redeliver))
}

var endpointIDForm = regexp.MustCompile(`^whe_[a-z2-7]+$`)

// forEndpoint adapts a handler that acts on the endpoint in the path.
func (s server) forEndpoint(handle func(*gin.Context, store.EndpointKey) error) gin.HandlerFunc {
	return s.withScope(func(c *gin.Context, grant store.Grant) error {
		if !endpointIDForm.MatchString(c.Param("id")) {
			return store.ErrNotFound
		}
		return handle(c, store.EndpointKey{Tenant: grant.Tenant, ID: c.Param("id")})
	}, tenant.Webhooks)
}

func (s server) createEndpoint(c *gin.Context, grant store.Grant) error {
	return submitEndpointRequest(c, grant.Tenant, http.StatusCreated, func(in intake.EndpointSubmission) (intake.EndpointAnswer, error) {
		return s.Intake.CreateEndpoint(c.Request.Context(), in, s.WebhookSender.Guard)
	})
}

func (s server) rotateSecret(c *gin.Context, key store.EndpointKey) error {
	return submitEndpointRequest(c, key.Tenant, http.StatusOK, func(in intake.EndpointSubmission) (intake.EndpointAnswer, error) {
		return s.Intake.RotateSecret(c.Request.Context(), in, key.ID)
	})
}

// submitEndpointRequest serves the two routes that create a signing secret.
func submitEndpointRequest(c *gin.Context, tenantID string, status int, submit func(intake.EndpointSubmission) (intake.EndpointAnswer, error)) error {
	key, body, err := readKeyAndBody(c)
	if err != nil {
		return err
	}
	answer, err := submit(intake.EndpointSubmission{Tenant: tenantID, Key: key, Body: body})
	if err != nil {
		return err
	}
	c.Header("Location", endpointsPath+"/"+answer.ID)
	c.Header("Cache-Control", "no-store")
	if answer.Replayed {
		c.Header("Idempotent-Replayed", "true")
	}
	c.Data(status, jsonType, answer.Object)
	return nil
}

func (s server) listEndpoints(c *gin.Context, grant store.Grant) error {
	cursor, limit, err := newQuery(c).page()
	if err != nil {
		return err
	}
	rows, err := s.Store.Endpoints(c.Request.Context(), grant.Tenant)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(rows, func(row store.Endpoint) bool { return row.ID == cursor })
	if at < 0 && cursor != "" {
		return errBadCursor
	}
	endpoints := []webhook.Endpoint{}
	for _, row := range rows[at+1:] {
		endpoints = append(endpoints, webhook.NewEndpoint(row))
	}
	writePage(c, endpoints, limit, func(last int) string { return endpoints[last].ID })
	return nil
}

// showEndpoint makes a handler that responds with the endpoint that load returns.
func showEndpoint(load func(context.Context, store.EndpointKey) (store.Endpoint, error)) func(*gin.Context, store.EndpointKey) error {
	return func(c *gin.Context, key store.EndpointKey) error {
		endpoint, err := load(c.Request.Context(), key)
		if err == nil {
			c.JSON(http.StatusOK, webhook.NewEndpoint(endpoint))
		}
		return err
	}
}

func (s server) deleteEndpoint(c *gin.Context, key store.EndpointKey) error {
	err := s.Store.DeleteEndpoint(c.Request.Context(), key)
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}

func (s server) listDeliveries(c *gin.Context, key store.EndpointKey) error {
	q := newQuery(c)
	status := store.DeliveryStatus(strings.ToLower(q.text("status")))
	if !slices.Contains([]store.DeliveryStatus{"", store.DeliveryPending, store.DeliverySucceeded, store.DeliveryFailed}, status) {
		q.refuse("status", "must be pending, succeeded or failed")
	}
	after, limit, err := q.eventPage()
	if err != nil {
		return err
	}
	if _, err := s.Store.Endpoint(c.Request.Context(), key); err != nil {
		return err
	}
	rows, err := s.Store.Deliveries(c.Request.Context(), key.ID, status, after, limit+1)
	if err != nil {
		return notFoundAsBadCursor(err)
	}
	deliveries := make([]webhook.Delivery, len(rows))
	for i, row := range rows {
		deliveries[i] = webhook.NewDelivery(row)
	}
	writePage(c, deliveries, limit, func(last int) string { return deliveries[last].EventID })
	return nil
}

// eventInPath returns the zero key for a malformed ID. No event has that key.
func eventInPath(c *gin.Context) store.EventKey {
	event, _ := resource.ParseEventID(c.Param("event_id"))
	return event
}

func (s server) getDelivery(c *gin.Context, key store.EndpointKey) error {
	if _, err := s.Store.Endpoint(c.Request.Context(), key); err != nil {
		return err
	}
	delivery, err := s.Store.Delivery(c.Request.Context(), key.ID, eventInPath(c))
	if err == nil {
		c.JSON(http.StatusOK, webhook.NewDelivery(delivery))
	}
	return err
}

// redeliver needs no idempotency key, because a merchant must expect repeated webhooks anyway.
func (s server) redeliver(c *gin.Context, key store.EndpointKey) error {
	delivery, err := s.Store.Redeliver(c.Request.Context(), key, eventInPath(c))
	if err == nil {
		s.WebhookDispatcher.Wake()
		c.JSON(http.StatusOK, webhook.NewDelivery(delivery))
	}
	return err
}

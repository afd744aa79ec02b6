package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// shop is a tenant with one gateway account.
type shop struct {
	tenant, apiKey, merchant, callbackURL string
	// paid counts the payments that it was told had succeeded.
	paid atomic.Int64
}

func (b *bench) newShop(ctx context.Context, provider string, settings simulator.Settings) (*shop, error) {
	tenant, err := b.app.Tenants.Create(ctx, "bench", false)
	if err != nil {
		return nil, err
	}
	key, err := b.app.Tenants.CreateKey(ctx, tenant.ID, []string{"read", "payments", "refunds", "payouts", "webhooks"})
	if err != nil {
		return nil, err
	}
	at := simulator.NewMerchant(provider, rand.Text())
	added, err := b.app.Accounts.Add(ctx, store.Tenant{ID: tenant.ID},
		account.Settings{Provider: provider, Credentials: at.Credentials, BaseURL: b.stack.SimulatorURL + at.Path})
	if err != nil {
		return nil, err
	}
	s := &shop{tenant: tenant.ID, apiKey: key.APIKey, merchant: at.Key, callbackURL: b.stack.URL + added.CallbackPath}
	b.adding.Lock()
	defer b.adding.Unlock()
	b.shops = append(b.shops, s)
	return s, b.configure(s, settings)
}

// configure sets how the gateway behaves for a shop.
func (b *bench) configure(s *shop, settings simulator.Settings) error {
	settings.CallbackURL = s.callbackURL
	return b.stack.Simulator.Configure(s.merchant, settings)
}

func (s *shop) at(server *devstack.Process) merchant.Client {
	return merchant.Client{URL: server.URL, APIKey: s.apiKey}
}

// fresh returns a name that has not been used, and holds no word that the simulator reacts to.
func fresh() string { return fmt.Sprintf("%x", rand.Text()[:16]) }

func newCard() merchant.Request {
	name := fresh()
	return merchant.NewOrder("INV/"+name, merchant.Card("token-"+name)).Pay(name)
}

// finish follows the client's one rule, and returns the object if it has one of the statuses.
func finish(ctx context.Context, api merchant.Client, request merchant.Request, statuses ...string) (merchant.Payment, error) {
	response, err := api.Do(ctx, request)
	for err == nil && response.Header.Get("Retry-After") != "" {
		time.Sleep(50 * time.Millisecond)
		response, err = api.Do(ctx, request)
	}
	if err != nil {
		return merchant.Payment{}, err
	}
	object, err := merchant.Decode[merchant.Payment](response)
	if err == nil && !slices.Contains(statuses, object.Status) {
		err = fmt.Errorf("%s was to be %s: %s", request.Path, statuses, response.Body)
	}
	return object, err
}

func (s *shop) payByCard(ctx context.Context, server *devstack.Process) (merchant.Payment, error) {
	payment, err := finish(ctx, s.at(server), newCard(), "succeeded")
	if err == nil {
		s.paid.Add(1)
	}
	return payment, err
}

func cardsAt(server *devstack.Process, name, workflowType string, pick func() *shop) job {
	return job{name: name, server: server, workflowType: workflowType, workflows: 1, do: func(ctx context.Context) error {
		_, err := pick().payByCard(ctx, server)
		return err
	}}
}

func (b *bench) cards(name string, s *shop) job {
	return cardsAt(b.stack.API, name, workflows.OperationWorkflow, func() *shop { return s })
}

func (b *bench) textbook(name string, s *shop) job {
	return cardsAt(b.baseline, name, textbookWorkflow, func() *shop { return s })
}

func expect(ctx context.Context, api merchant.Client, request merchant.Request, status int) error {
	response, err := api.Do(ctx, request)
	if err == nil && response.Status != status {
		err = fmt.Errorf("%s: HTTP %d: %s", request.Path, response.Status, response.Body)
	}
	return err
}

func (b *bench) ceiling() job { return b.emptyWorkflows("ceiling", ceilingPath) }

func (b *bench) emptyWorkflows(name, path string) job {
	return job{name: name, server: b.baseline, workflowType: "Empty", workflows: 1, do: func(ctx context.Context) error {
		return expect(ctx, merchant.Client{URL: b.baseline.URL}, merchant.Request{Method: http.MethodPost, Path: path, Key: fresh()}, http.StatusCreated)
	}}
}

// replaysAt repeats the requests of 200 payments in turn.
func replaysAt(server *devstack.Process, s *shop) job {
	requests := make([]merchant.Request, 200)
	for i := range requests {
		requests[i] = newCard()
	}
	var next atomic.Int64
	return job{
		name: "a replay", server: server, brief: true,
		prepare: func(ctx context.Context) error {
			for _, request := range requests {
				if _, err := finish(ctx, s.at(server), request, "succeeded"); err != nil {
					return err
				}
				s.paid.Add(1)
			}
			return nil
		},
		do: func(ctx context.Context) error {
			return expect(ctx, s.at(server), requests[next.Add(1)%int64(len(requests))], http.StatusCreated)
		},
	}
}

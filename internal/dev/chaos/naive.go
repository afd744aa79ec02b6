package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const naiveTries = 3

// naiveShop is the integration that a first draft gives. It charges on every
// click, tries again under a new reference after any error, and believes every
// callback. It shows that the checker can fail.
type naiveShop struct {
	gateway     merchant.Client
	callbackURL string

	mu       sync.Mutex
	payments map[string]*merchant.Payment
	events   []check.Event
}

// naiveReport is what it reads of a reply or a callback.
type naiveReport struct {
	Reference string `json:"order_id"`
	Status    string `json:"transaction_status"`
}

// runNaive plays the plan's saved-card orders, with their clicks and gateway
// faults, on a simulator of its own. Nothing crashes.
func runNaive(ctx context.Context, scripts []script) (check.Verdict, error) {
	sim, err := simulator.New(simulator.Options{})
	if err != nil {
		return check.Verdict{}, err
	}
	shop := &naiveShop{payments: map[string]*merchant.Payment{}}
	gateway, receiver := httptest.NewServer(sim), httptest.NewServer(shop)
	defer receiver.Close()
	defer gateway.Close()
	defer sim.Close()
	shop.gateway.URL, shop.callbackURL = gateway.URL+simulator.MidtransPath, receiver.URL

	var records check.Records
	var orders errgroup.Group
	orders.SetLimit(openOrders / 4)
	for i, s := range scripts {
		if s.channel != plan.MidtransCard {
			continue
		}
		order := &check.Order{ID: s.orderID}
		records.Orders = append(records.Orders, order)
		for click := range s.paying.habit.clicks {
			id := fmt.Sprintf("naive_%d_%d_", i, click)
			order.Intents = append(order.Intents, &check.Intent{Operation: check.Payment, ID: id, Amount: strconv.FormatInt(s.amount, 10), Gateway: plan.Midtrans.Name})
			orders.Go(func() error {
				err := plan.AddFaults(sim, id, s.paying.faults)
				shop.charge(ctx, id, s.amount)
				return err
			})
		}
	}
	if err := orders.Wait(); err != nil {
		return check.Verdict{}, err
	}
	if err := releaseAll(ctx, sim); err != nil {
		return check.Verdict{}, err
	}
	sleep(ctx, time.Second) // for the last callbacks
	return shop.verdict(records, sim), nil
}

func (n *naiveShop) verdict(records check.Records, sim *simulator.Simulator) check.Verdict {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, payment := range n.payments {
		records.Objects = append(records.Objects, check.Object{Payment: *payment})
	}
	records.Events = n.events
	verdict := check.Judge(records.WithGateway(sim))
	verdict.Violations = nil // the counts say enough
	return verdict
}

func (n *naiveShop) charge(ctx context.Context, id string, amount int64) {
	for try := 1; try <= naiveTries; try++ {
		if report, err := n.post(ctx, fmt.Sprintf("%s-%d", id, try), amount); err == nil && report.Status != "" {
			n.believe(report, false)
			return
		}
	}
	n.believe(naiveReport{Reference: id, Status: "failure"}, false)
}

func (n *naiveShop) post(ctx context.Context, reference string, amount int64) (naiveReport, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	auth := http.Request{Header: http.Header{"X-Override-Notification": {n.callbackURL}}}
	auth.SetBasicAuth(simulator.MidtransKeyPrefix+"naive", "")
	response, err := n.gateway.Do(ctx, merchant.Request{
		Method: http.MethodPost, Path: "/v2/charge", Header: auth.Header,
		Body: fmt.Appendf(nil, `{"payment_type": "credit_card", "credit_card": {"token_id": %q},
			"transaction_details": {"order_id": %q, "gross_amount": %d}}`, plan.MidtransCard.Method.Token, reference, amount),
	})
	if err != nil {
		return naiveReport{}, err
	}
	return merchant.Decode[naiveReport](response)
}

// ServeHTTP takes a callback.
func (n *naiveShop) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var report naiveReport
	if json.NewDecoder(r.Body).Decode(&report) == nil {
		n.believe(report, true)
	}
}

// believe stores a status. Each callback also tells the warehouse.
func (n *naiveShop) believe(report naiveReport, announce bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	id, _, _ := strings.Cut(report.Reference, "-")
	payment := merchant.Payment{ID: id, Status: "failed"}
	if report.Status == "capture" {
		payment.Status = "succeeded"
	}
	n.payments[id] = &payment
	if announce {
		n.events = append(n.events, check.Event{Type: "payment." + payment.Status, Data: payment})
	}
}

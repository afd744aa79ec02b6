package test

import (
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// A scene leaves one operation in a state that an upgrade must keep.
type scene struct {
	name, provider string
	// play returns the ID of the scene's subject.
	play   func(s *shop) string
	ending ending
	// killed marks a scene that leaves a call open at the gateway, so it is played just before the kill.
	killed bool
}

func scenes() []scene {
	var all []scene
	eachMovement(func(provider string, m movement) {
		all = append(all, doubtScenes(provider, m)...)
		if m.name == "refund" || m.name == "payout" {
			all = append(all, transferScenes(provider, m)...)
		}
	})
	for _, provider := range simulator.Providers() {
		all = slices.Concat(all, paymentScenes(provider), refusalScenes(provider))
	}
	all = slices.DeleteFunc(all, func(sc scene) bool { return slices.Contains(impossibleScenes, sc.provider+": "+sc.name) })
	return slices.Concat(all, specialScenes(), reviewScenes())
}

var impossibleScenes = []string{
	"midtrans: refund, failed", "midtrans: refund, reversed", // Midtrans never says that a refund came back.
	"stripe: charge, reversed", // Stripe takes money back only by a dispute.
	"paypal: charge, expired",  // PayPal reports a lapsed hold as voided. specialScenes lets an order expire.
}

// specialScenes need one particular gateway.
func specialScenes() []scene {
	all := []scene{
		{
			name: "refund by payout, lost reply", provider: "xendit", ending: ending{Status: "succeeded", Moves: simulator.MovementPayout},
			play: func(s *shop) string {
				refund := s.refundOfATransfer()
				s.deafen(simulator.ResetAfter, simulator.CallPayout)
				return s.await(s.accepted(refund), "uncertain").ID
			},
		},
		{name: "charge, taken by the second account", provider: "midtrans", play: func(s *shop) string {
			s.addAccount("xendit", 1)
			s.fault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
			return s.await(s.submit(transfer("bni")), "pending").ID
		}},
		{name: "charge, never approved", provider: "paypal", play: func(s *shop) string {
			order := cardAt("paypal")
			order.Method, order.ExpiresIn = paypalWallet, 5
			return s.await(s.accepted(fullOrder(order, "key-1")), "expired").ID
		}},
	}
	for _, m := range movements[1:3] {
		all = append(all, scene{
			name: m.name + ", no webhook yet", provider: "adyen", ending: ending{Status: m.ends, Moves: m.moves},
			play: func(s *shop) string {
				request := m.request(s, "adyen")
				s.mute()
				id := s.begin(request)
				s.eventually("the gateway has the request", func() bool { return len(s.requests(m.call)) > 0 })
				return id
			},
		})
	}
	return all
}

// refundOfATransfer pays a transfer at Xendit, which can only be refunded by a payout.
func (s *shop) refundOfATransfer() merchant.Request {
	id := s.unpaid("xendit")
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	return merchant.Refund{PaymentID: id, Reason: awkwardText, Destination: merchant.NewPayout("").Destination}.Send("key-2")
}

// awkwardText has each kind of character that JSON encoders write differently.
const awkwardText = "<Kopi & \"Roti\"> \\ / é 日本 \u2028 🧾"

// fullOrder fills in every field of a payment, so that its fingerprint depends on them all.
func fullOrder(order merchant.Order, key string) merchant.Request {
	order.Description, order.Metadata = awkwardText, map[string]string{"z": awkwardText, "a": "", "<é>": "1", "M": "2"}
	order.Customer = merchant.Customer{Name: "Sari Dewi", Email: "sari+1@example.com", Phone: "+62 812-3456-7890"}
	return merchant.Post("/v1/payments", key, struct {
		merchant.Order
		ReturnURL string `json:"return_url"`
	}{order, "https://shop.example/back?order=1&paid=yes"})
}

// unpaid returns the ID of a payment that waits for its payer.
func (s *shop) unpaid(provider string) string {
	return s.await(s.accepted(needsThePayer(provider)), "pending").ID
}

func needsThePayer(provider string) merchant.Request {
	order := cardAt(provider)
	switch provider {
	case "midtrans", "xendit":
		order = transfer("bca")
		order.ExpiresIn = 3600
	case "paypal":
		order.Method = paypalWallet
	default:
		order.Method.Token, order.Method.ThreeDS = order.Method.Token+"-3ds", provider != "adyen" // Adyen's own rules decide
	}
	order.Gateway = provider
	return fullOrder(order, "key-1")
}

// deafen spoils every try of a call, and lets neither a read nor a callback say what came of it.
func (s *shop) deafen(kind simulator.FaultKind, call simulator.Call) {
	s.mute()
	s.fault(simulator.Fault{Kind: kind, Call: call, Times: simulator.Always})
	s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
}

// awaitOperation waits for the operation of a key, which for a capture or cancel has no object of its own.
func (s *shop) awaitOperation(key, status string) (id string) {
	s.t.Helper()
	s.eventually("the operation is "+status, func() bool {
		var now string
		require.NoError(s.t, database.QueryRow(s.t.Context(),
			"SELECT id, status FROM operations WHERE tenant_id = $1 AND idempotency_key = $2", s.ID, key).Scan(&id, &now))
		return now == status
	})
	return id
}

// begin sends a request without waiting, and returns the ID in the answer.
func (s *shop) begin(request merchant.Request) string {
	response := s.do(request.Waiting(0))
	require.Less(s.t, response.Status, http.StatusMultipleChoices, "%s", response.Body)
	return s.decode[merchant.Payment](response, response.Status).ID
}

// doubtScenes stop an operation at each point of its send.
func doubtScenes(provider string, m movement) []scene {
	finishes := ending{Status: m.ends, Moves: m.moves}
	stopped := func(name string, kind simulator.FaultKind, status string) scene {
		return scene{name: m.name + ", " + name, provider: provider, ending: finishes, play: func(s *shop) string {
			request := m.request(s, provider)
			if m.name == "charge" {
				request = fullOrder(cardAt(provider), request.Key)
			}
			s.mute()
			s.fault(simulator.Fault{Kind: kind, Call: m.call, Times: simulator.Always})
			id := s.begin(request)
			s.eventually("the gateway has the request", func() bool { return s.lastFault(m.call) == kind })
			s.awaitOperation(request.Key, status)
			return id
		}}
	}
	lostRequest := stopped("lost request", simulator.ResetBefore, "uncertain")
	if provider == "xendit" && (m.name == "charge" || m.name == "refund") {
		lostRequest.ending = ending{} // nothing protects a resend, so there must be none
	}
	killed := stopped("sender killed", simulator.LoseReply, "processing")
	killed.killed = true
	return []scene{
		stopped("not sent", simulator.RateLimit, "processing"), lostRequest, killed,
		{name: m.name + ", lost reply", provider: provider, ending: finishes, play: func(s *shop) string {
			request := m.request(s, provider)
			s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: m.call, Times: simulator.Always})
			s.mute()
			if m.name != "cancel" || provider != "midtrans" { // this cancel is sent only after a read
				s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
			}
			id := s.begin(request)
			s.awaitOperation(request.Key, "uncertain")
			return id
		}},
		{name: m.name + ", done", provider: provider, play: func(s *shop) string {
			return s.await(s.begin(m.request(s, provider)), m.ends).ID
		}},
	}
}

// transferScenes reach the statuses of a refund or payout that doubtScenes do not.
func transferScenes(provider string, m movement) []scene {
	pending := func(s *shop) string {
		request := m.request(s, provider)
		s.fault(simulator.Fault{Kind: simulator.TransferStalls})
		return s.await(s.begin(request), "pending").ID
	}
	all := []scene{
		{name: m.name + ", pending", provider: provider, play: pending, ending: ending{bankFinishes, "succeeded", m.moves}},
		{name: m.name + ", failed", provider: provider, play: func(s *shop) string {
			id := pending(s)
			s.act(stack.Simulator.FailTransfer, id)
			return s.await(id, "failed").ID
		}},
		{name: m.name + ", reversed", provider: provider, play: func(s *shop) string {
			id := s.await(s.begin(m.request(s, provider)), "succeeded").ID
			s.act(stack.Simulator.ReverseTransfer, id)
			return s.await(id, "reversed").ID
		}},
	}
	for _, outcome := range []string{"failed", "canceled", "expired"} {
		all = append(all, resolvedScene(provider, m, outcome))
	}
	return all
}

// resolvedScene has an operator end an operation whose requests were all lost.
func resolvedScene(provider string, m movement, outcome string) scene {
	return scene{name: m.name + ", resolved as " + outcome, provider: provider, play: func(s *shop) string {
		request := m.request(s, provider)
		s.fault(simulator.Fault{Kind: simulator.ResetBefore, Call: m.call, Times: simulator.Always})
		subject := s.begin(request)
		id := s.awaitOperation(request.Key, "uncertain")
		s.abandon(id, subject)
		s.command(resolving(id, outcome)...)
		return subject
	}}
}

// refusalScenes leave a capture and a cancel that failed.
func refusalScenes(provider string) []scene {
	return []scene{resolvedScene(provider, movements[1], "failed"), resolvedScene(provider, movements[2], "failed")}
}

// paymentScenes reach the statuses of a payment that doubtScenes do not.
func paymentScenes(provider string) []scene {
	paidAfter := func(step outsideStep) ending { return ending{step, "succeeded", simulator.MovementCharge} }
	all := []scene{
		{name: "charge, pending", ending: paidAfter(payerPays), play: func(s *shop) string { return s.unpaid(provider) }},
		{name: "charge that needs the payer, not sent", ending: paidAfter(payerPays), play: func(s *shop) string {
			s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallAny, Times: simulator.Always})
			id := s.begin(needsThePayer(provider))
			s.eventually("the gateway has refused it", func() bool { return len(s.timeline(id)) > 2 })
			return id
		}},
		{name: "charge, authorized", ending: paidAfter(merchantCaptures), play: func(s *shop) string { return s.held(provider) }},
		{name: "charge, paid with no callback", ending: paidAfter(""), play: func(s *shop) string {
			id := s.unpaid(provider)
			s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
			s.pay(id, simulator.PayOptions{Silent: true})
			return id
		}},
		{name: "charge, declined", play: func(s *shop) string {
			order := cardAt(provider)
			order.Method.Token += "-deny"
			return s.await(s.accepted(fullOrder(order, "key-1")), "failed").ID
		}},
		{name: "charge, canceled before payment", play: func(s *shop) string {
			return s.await(s.begin(merchant.Cancel(s.unpaid(provider), "key-2")), "canceled").ID
		}},
		{name: "charge, expired", play: func(s *shop) string {
			id := s.held(provider)
			s.act(stack.Simulator.Expire, id)
			s.do(refresh(id))
			return s.await(id, "expired").ID
		}},
		{name: "charge, reversed", play: func(s *shop) string {
			id := s.paid(provider)
			s.act(stack.Simulator.Reverse, id)
			s.do(refresh(id))
			return s.await(id, "reversed").ID
		}},
		{name: "charge, disputed", play: func(s *shop) string {
			id := s.paid(provider)
			s.act(stack.Simulator.Dispute, id)
			s.do(refresh(id))
			return s.awaitReview(id, "disputed").ID
		}},
	}
	for i := range all {
		all[i].provider = provider
	}
	return all
}

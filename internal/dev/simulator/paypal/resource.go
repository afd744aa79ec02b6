package paypal

import (
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// resource is one of the four kinds of object that show a transaction.
type resource struct {
	// show words the object with this ID, or reports that there is none.
	show func(v view, id string) (body, bool)
	// keyWindow and replayed are for the calls that answer with this kind.
	keyWindow time.Duration
	replayed  int
}

const paymentsKeyWindow = 45 * wire.Day

var (
	orders = resource{
		func(v view, id string) (body, bool) { return v.order(), id == v.ID && !v.gone() },
		6 * time.Hour, http.StatusOK,
	}
	authorizations = resource{
		func(v view, id string) (body, bool) {
			return v.authorization(), id == v.authorizationID() && v.hasAuthorization()
		},
		paymentsKeyWindow, http.StatusOK,
	}
	captures = resource{
		func(v view, id string) (body, bool) { return v.capture(), id == v.captureID() && v.hasCapture() },
		paymentsKeyWindow, http.StatusCreated,
	}
	refunds = resource{
		func(v view, id string) (body, bool) {
			refund, found := v.FindRefund(id)
			return v.refund(refund), found
		},
		paymentsKeyWindow, http.StatusCreated,
	}
)

// reply shows an object as it now stands.
func (k resource) reply(b *engine.Book, id string, status int, whole bool) engine.Reply {
	terms, t, seen := b.See(b.ByID(id))
	if !seen {
		return notFound()
	}
	shown, exists := k.show(newView(terms, t), id)
	if !exists {
		return notFound()
	}
	if !whole {
		shown = body{ID: shown.ID, Status: shown.Status, Links: shown.Links}
	}
	reply := wire.JSON(status, shown.Status, shown)
	reply.Subject = id
	return wire.Stored(reply)
}

func (k resource) read(in wire.Incoming) engine.Request {
	return engine.Request{Call: engine.CallStatus, Subject: in.ID, Process: func(b *engine.Book) engine.Reply {
		return k.reply(b, in.ID, http.StatusOK, true)
	}}
}

// wantsWhole reports whether the client asked for more than the minimal answer.
func wantsWhole(in wire.Incoming) bool {
	return strings.Contains(in.Header.Get("Prefer"), "return=representation")
}

// write makes a request that answers with this kind, unless it was refused. A
// repeat gets the object's latest state.
func (k resource) write(in wire.Incoming, call engine.Call, refused *engine.Reply, process func(*engine.Book) engine.Reply) engine.Request {
	if refused != nil {
		process = wire.Refuse(*refused)
	}
	replay := func(b *engine.Book, first engine.Reply) engine.Reply {
		if first.Subject == "" {
			return first
		}
		return k.reply(b, first.Subject, k.replayed, wantsWhole(in))
	}
	return engine.Request{Call: call, Subject: in.ID, KeyWindow: k.keyWindow, Process: process, Replay: replay}
}

// with runs on the object of this kind that has the ID.
func (k resource) with(id string, run func(*engine.Book, *engine.Record, view) engine.Reply) func(*engine.Book) engine.Reply {
	return func(b *engine.Book) engine.Reply {
		r := b.ByID(id)
		if r == nil {
			return notFound()
		}
		v := newView(r.Terms, r.Current())
		if _, exists := k.show(v, id); !exists {
			return notFound()
		}
		return run(b, r, v)
	}
}

// invoiceUsed reports whether money has already moved under an invoice_id.
func invoiceUsed(b *engine.Book, invoiceID string) bool {
	return invoiceID != "" && !b.Settings().NoInvoiceGuard && b.TokenSpent(invoiceID)
}

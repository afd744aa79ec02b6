package console

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
)

// messageCookie carries a form's result through a redirect, so that reloading the page does not submit the form again.
const messageCookie = "sekali_notice"

// decisionFields has the fields of a form in which an operator makes a decision.
type decisionFields struct {
	Choices []operation.Status
	// CurrentStatus is the choice that leaves the status unchanged, if Choices includes it.
	CurrentStatus operation.Status
	Decision      operation.Decision
}

// reviewCase is an item with the forms that act on it.
type reviewCase struct {
	review.Item
	decisionFields
	// Op is set only on the queue page, which shows its amounts. It is nil for a callback.
	Op         *operation.Operation
	TenantName string
	// Message is the result of this item's form, if the operator has just submitted that form.
	Message message
	// QueueQuery is the query string of the queue page that the forms return to. It is empty on an operation's own page.
	QueueQuery string
	// Tick is the value of this item's checkbox in the batch form, or empty if the item has no checkbox.
	Tick   string
	Ticked bool
}

// newCase builds the forms for an item. If the frame's message is about the item, newCase moves the message to the case.
func (f *frame) newCase(r *http.Request, item review.Item) reviewCase {
	c := reviewCase{Item: item, TenantName: f.Tenants.Name(item.Tenant)}
	c.Choices, c.CurrentStatus, c.Decision.Operator = item.Outcomes, operation.Status(item.Status), f.User
	if f.Message.ID == item.ID {
		c.Message, f.Message = f.Message, message{}
	}
	if c.Message.Refused && r.PostForm.Has("outcome") {
		c.Decision = decisionInForm(r)
	}
	return c
}

// Decidable reports whether to show the form: a decision could close a review or change the status, or was just refused.
func (c reviewCase) Decidable() bool {
	return c.Reason != "" || c.Message.Refused || slices.ContainsFunc(c.Choices, func(s operation.Status) bool { return s != c.CurrentStatus })
}

func decisionInForm(r *http.Request) operation.Decision {
	return operation.Decision{
		Outcome: operation.Status(r.PostFormValue("outcome")), Operator: r.PostFormValue("operator"), Reason: r.PostFormValue("reason"),
	}
}

func (c console) recheck(r *http.Request) (review.Result, error) {
	return c.Reviews.Recheck(r.Context(), r.PathValue("id"))
}

func (c console) resolve(r *http.Request) (review.Result, error) {
	return c.decide(r, r.PathValue("id"), r.PostFormValue("seen"))
}

// decide applies the form's decision to one item. seen is the version of the item that the operator saw. A form from an older
// release has no such version, so its decision is treated like a decision from the command line.
func (c console) decide(r *http.Request, id, seen string) (review.Result, error) {
	decision := decisionInForm(r)
	var err error
	if decision.SeenVersionAssumed = seen == ""; !decision.SeenVersionAssumed {
		if decision.SeenVersion, err = strconv.ParseInt(seen, 10, 64); err != nil {
			return review.Result{}, problem.Invalid("seen", "must be the number that the page gave")
		}
	}
	return c.Reviews.Resolve(r.Context(), id, decision)
}

func parseForm(r *http.Request) error {
	if r.ParseForm() != nil {
		return problem.Invalid("the form", "must be URL-encoded, and at most %d bytes", maxFormBytes)
	}
	return nil
}

// handleForm runs a form's action, and redirects to the form's page with the result. After a refusal it renders that page without a
// redirect, so that the form keeps what the operator typed.
func (c console) handleForm(do func(*http.Request) (review.Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result review.Result
		err := parseForm(r)
		if err == nil {
			result, err = do(r)
		}
		switch {
		case err == nil:
			setMessageCookie(w, url.Values{"id": {result.ID}, "text": {result.Message}}.Encode(), 60)
			redirectToFormPage(w, r)
		case fromQueue(r):
			c.draw(w, r, c.queue, errorFrame(r, err))
		default:
			c.draw(w, r, c.operation, errorFrame(r, err))
		}
	}
}

func queueQuery(tenant, cursor string) string {
	return "?" + url.Values{"tenant": {tenant}, "cursor": {cursor}}.Encode()
}

func fromQueue(r *http.Request) bool { return r.URL.Query().Has("cursor") || r.PathValue("id") == "" }

func redirectToFormPage(w http.ResponseWriter, r *http.Request) {
	address := "/operations/" + url.PathEscape(r.PathValue("id"))
	if query := r.URL.Query(); fromQueue(r) {
		address = "/review" + queueQuery(query.Get("tenant"), query.Get("cursor"))
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func setMessageCookie(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: messageCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func takeMessage(w http.ResponseWriter, r *http.Request) message {
	cookie, err := r.Cookie(messageCookie)
	if err != nil {
		return message{}
	}
	setMessageCookie(w, "", -1)
	values, _ := url.ParseQuery(cookie.Value) // a malformed cookie shows no message
	return message{ID: values.Get("id"), Text: values.Get("text")}
}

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

// noticeCookie carries what a form did to the page after it, so that a reload does not do it again.
const noticeCookie = "sekali_notice"

// decisionFields is the content of a form that decides.
type decisionFields struct {
	Choices []operation.Status
	// Present is the choice that changes no status, if there is one.
	Present  operation.Status
	Decision operation.Decision
}

// openCase is an item with the forms that act on it.
type openCase struct {
	review.Item
	decisionFields
	// Op is set in the queue, for its amounts. A callback has none.
	Op         *operation.Operation
	TenantName string
	// Message is the answer to its form, if that was just sent.
	Message message
	// Origin is the query of the queue's page that the forms go back to. It is empty on an operation's own page.
	Origin string
	// Tick is the value of its box in the form that decides several items, or empty if it has no box.
	Tick   string
	Ticked bool
}

// newCase takes the frame's message if it is about the item.
func (f *frame) newCase(r *http.Request, item review.Item) openCase {
	c := openCase{Item: item, TenantName: f.Tenants.Name(item.Tenant)}
	c.Choices, c.Present, c.Decision.Operator = item.Outcomes, operation.Status(item.Status), f.User
	if f.Message.ID == item.ID {
		c.Message, f.Message = f.Message, message{}
	}
	if c.Message.Refused && r.PostForm.Has("outcome") {
		c.Decision = typedIn(r)
	}
	return c
}

// Decidable reports whether the form is of any use: a decision would close a review, or change the status.
func (c openCase) Decidable() bool {
	return c.Reason != "" || c.Message.Refused || slices.ContainsFunc(c.Choices, func(s operation.Status) bool { return s != c.Present })
}

func typedIn(r *http.Request) operation.Decision {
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

// decide applies the form's decision to one item, as its author saw it. A form
// that does not say what they saw, as one from an older release, counts as the command does.
func (c console) decide(r *http.Request, id, seen string) (review.Result, error) {
	decision := typedIn(r)
	var err error
	if decision.Assumed = seen == ""; !decision.Assumed {
		if decision.Seen, err = strconv.ParseInt(seen, 10, 64); err != nil {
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

// act runs a form, and goes back to its page with the result. A refusal draws
// that page at once, so that the form still holds what was typed.
func (c console) act(do func(*http.Request) (review.Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result review.Result
		err := parseForm(r)
		if err == nil {
			result, err = do(r)
		}
		switch {
		case err == nil:
			setNotice(w, url.Values{"id": {result.ID}, "text": {result.Message}}.Encode(), 60)
			goBack(w, r)
		case fromQueue(r):
			c.draw(w, r, c.queue, refused(r, err))
		default:
			c.draw(w, r, c.operation, refused(r, err))
		}
	}
}

func queueAddress(tenant, cursor string) string {
	return "?" + url.Values{"tenant": {tenant}, "cursor": {cursor}}.Encode()
}

func fromQueue(r *http.Request) bool { return r.URL.Query().Has("cursor") || r.PathValue("id") == "" }

// goBack leads from a form's address to the page that the form is on.
func goBack(w http.ResponseWriter, r *http.Request) {
	address := "/operations/" + url.PathEscape(r.PathValue("id"))
	if query := r.URL.Query(); fromQueue(r) {
		address = "/review" + queueAddress(query.Get("tenant"), query.Get("cursor"))
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func setNotice(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func takeNotice(w http.ResponseWriter, r *http.Request) message {
	cookie, err := r.Cookie(noticeCookie)
	if err != nil {
		return message{}
	}
	setNotice(w, "", -1)
	notice, _ := url.ParseQuery(cookie.Value) // a spoiled one shows nothing
	return message{ID: notice.Get("id"), Text: notice.Get("text")}
}

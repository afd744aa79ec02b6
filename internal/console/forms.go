package console

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/review"
)

// noticeCookie carries what a form did to the page after it, so that a reload does not do it again.
const noticeCookie = "sekali_notice"

// openCase is an item with the forms that act on it.
type openCase struct {
	review.Item
	Outcomes []operation.Status
	Decision operation.Decision
	// Refused is set when Decision is what was just typed and turned down.
	Refused bool
	// InQueue and Cursor say which page the forms go back to.
	InQueue bool
	Cursor  string
}

func newCase(r *http.Request, f frame, item review.Item) openCase {
	c := openCase{
		Item: item, Decision: operation.Decision{Operator: f.User},
		Outcomes: []operation.Status{operation.Succeeded, operation.Failed, operation.Canceled, operation.Expired},
	}
	if status := operation.Status(item.Status); item.Object == review.CallbackObject {
		c.Outcomes = []operation.Status{review.Dismissed}
	} else if status.Answered() && !slices.Contains(c.Outcomes, status) {
		c.Outcomes = append(c.Outcomes, status)
	}
	if r.PathValue("id") == item.ID && r.PostForm.Has("outcome") {
		c.Decision, c.Refused = decisionIn(r), true
	}
	return c
}

func decisionIn(r *http.Request) operation.Decision {
	return operation.Decision{
		Outcome: operation.Status(r.PostFormValue("outcome")), Operator: r.PostFormValue("operator"), Reason: r.PostFormValue("reason"), Assumed: true,
	}
}

func (c console) recheck(r *http.Request) (review.Result, error) {
	return c.desk.Recheck(r.Context(), r.PathValue("id"))
}

func (c console) resolve(r *http.Request) (review.Result, error) {
	return c.desk.Resolve(r.Context(), r.PathValue("id"), decisionIn(r))
}

// act runs a form, and goes back to its page with the result.
func (c console) act(do func(*http.Request) (review.Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result review.Result
		err := r.ParseForm()
		if err != nil {
			err = problem.Invalid("the form", "must be URL-encoded, and at most %d bytes", maxFormBytes)
		} else {
			result, err = do(r)
		}
		origin, back := page(c.operation), "/operations/"+result.ID
		if r.Form.Has("cursor") {
			origin, back = c.queue, "/review?cursor="+url.QueryEscape(r.FormValue("cursor"))
		}
		if err != nil {
			origin.within(w, r, refused(r, err))
			return
		}
		setNotice(w, url.QueryEscape(result.Message), 60)
		http.Redirect(w, r, back, http.StatusSeeOther)
	}
}

func setNotice(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func takeNotice(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	setNotice(w, "", -1)
	notice, _ := url.QueryUnescape(cookie.Value) // a spoiled one shows nothing
	return notice
}

package console

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// frame is the data that every page has in addition to its own content.
type frame struct {
	Title string
	// Tab is the navigation tab that the page belongs to.
	Tab string
	// Message is shown at the top of the page, unless newCase moves it beside the form that it is about.
	Message message
	// results has a message for each item, after the operator has decided several items together.
	results []message
	// User is the name that the operator signed in with.
	User    string
	Tenants tenants
	// Tenant is the ID of the selected tenant, or empty for all tenants.
	Tenant string
	// Zone names the time zone of the page's times. It is empty for UTC.
	Zone   string
	status int
}

// message says what a form did to the item with this ID, or why the form was refused.
type message struct {
	ID      string
	Text    string
	Refused bool
}

// A page is a function that renders one page inside a frame.
type page func(http.ResponseWriter, *http.Request, frame) error

func (c console) handlePage(draw page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.draw(w, r, draw, frame{Message: takeMessage(w, r), status: http.StatusOK})
	}
}

func (c console) draw(w http.ResponseWriter, r *http.Request, draw page, f frame) {
	f.User, _, _ = r.BasicAuth()
	var err error
	if f.Tenants, f.Tenant, err = c.pickTenant(r); err == nil {
		err = draw(w, r, f)
	}
	if err != nil {
		f = errorFrame(r, err)
		f.Title = http.StatusText(f.status)
		if render(w, "trouble.html", f, struct{}{}) != nil {
			http.Error(w, f.Message.Text, f.status)
		}
	}
}

func noSuchPage(http.ResponseWriter, *http.Request, frame) error {
	return problem.New(problem.NotFound, "there is no such page")
}

// errorFrame is the only function that turns an error into a message and an HTTP status.
func errorFrame(r *http.Request, err error) frame {
	newFrame := func(status int, text string) frame {
		return frame{Message: message{ID: r.PathValue("id"), Text: text, Refused: true}, status: status}
	}
	refusal, ok := errors.AsType[*problem.Error](err)
	switch {
	case errors.Is(err, store.ErrBroken):
		return newFrame(http.StatusConflict, "it is halted until its row is repaired, as the runbook describes: "+err.Error())
	case !ok:
		slog.ErrorContext(r.Context(), "the console failed", "route", r.Pattern, "error", err)
		return newFrame(http.StatusServiceUnavailable, "something broke, and the log says what. Look at the timeline before you try again")
	case refusal.Code == problem.NotFound:
		return newFrame(http.StatusNotFound, refusal.Detail)
	case refusal.Code == problem.InvalidRequest:
		return newFrame(http.StatusBadRequest, refusal.Detail)
	default:
		return newFrame(http.StatusConflict, refusal.Detail)
	}
}

func render[T any](w http.ResponseWriter, name string, f frame, content T) error {
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name, struct {
		Frame frame
		Page  T
	}{f, content}); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(f.status)
	_, _ = html.WriteTo(w) // an error here means that the browser has disconnected
	return nil
}

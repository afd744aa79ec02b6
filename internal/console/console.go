// Package console is the operators' web console: search and timelines, the
// review queue, and the conflict chart. It spans tenants, and uses no JavaScript.
package console

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/review"
	"github.com/sekali/sekali/internal/stats"
)

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(formats).ParseFS(assets, "assets/*.html"))

const (
	maxFormBytes = 16 << 10
	policy       = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

type console struct {
	app   *app.App
	desk  review.Desk
	stats stats.Reader
}

// Handler returns every page, behind the password.
func Handler(a *app.App) http.Handler {
	c := console{a, review.Desk{Store: a.Store, Refresher: a.Refresher}, stats.Reader{Store: a.Store, Repeats: a.Intake.Repeats}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", show(c.search))
	mux.HandleFunc("GET /operations/{id}", show(c.operation))
	mux.HandleFunc("GET /review", show(c.queue))
	mux.HandleFunc("GET /conflicts", show(c.conflicts))
	mux.HandleFunc("POST /operations/{id}/recheck", c.act(c.recheck))
	mux.HandleFunc("POST /operations/{id}/resolve", c.act(c.resolve))
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/style.css") })
	// A browser sends the password by itself, also with another site's form.
	return guard(a.Config.ConsolePassword, http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes)))
}

func guard(password string, next http.Handler) http.Handler {
	// Hashes are compared, so that the time taken does not tell the length either.
	want := sha256.Sum256([]byte(password))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		_, given, _ := r.BasicAuth()
		if got := sha256.Sum256([]byte(given)); given == "" || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			if given != "" {
				slog.Warn("a wrong console password was given", "from", r.RemoteAddr)
			}
			header.Set("WWW-Authenticate", `Basic realm="Sekali console", charset="UTF-8"`)
			http.Error(w, "Sign in with your own name and the console's password.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// frame is what surrounds every page.
type frame struct {
	Title string
	// Tab is the part of the console that the page is in.
	Tab string
	// Notice is what the last form did, and Refusal why it did nothing.
	Notice, Refusal string
	// User is the name that the operator signed in with.
	User   string
	status int
}

// A page draws itself within a frame.
type page func(http.ResponseWriter, *http.Request, frame) error

func show(draw page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		draw.within(w, r, frame{Notice: takeNotice(w, r), status: http.StatusOK})
	}
}

func (draw page) within(w http.ResponseWriter, r *http.Request, f frame) {
	f.User, _, _ = r.BasicAuth()
	if err := draw(w, r, f); err != nil {
		f = refused(r, err)
		f.Title = http.StatusText(f.status)
		if render(w, "trouble.html", f, struct{}{}) != nil {
			http.Error(w, f.Refusal, f.status)
		}
	}
}

// refused is the one place where errors become words and a status.
func refused(r *http.Request, err error) frame {
	refusal, ok := errors.AsType[*problem.Error](err)
	switch {
	case !ok:
		slog.ErrorContext(r.Context(), "the console failed", "route", r.Pattern, "error", err)
		return frame{Refusal: "That did not work, and the log says why. Look at the timeline before you try again.", status: http.StatusServiceUnavailable}
	case refusal.Code == problem.NotFound:
		return frame{Refusal: refusal.Detail, status: http.StatusNotFound}
	case refusal.Code == problem.InvalidRequest:
		return frame{Refusal: refusal.Detail, status: http.StatusBadRequest}
	default:
		return frame{Refusal: refusal.Detail, status: http.StatusConflict}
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
	_, _ = html.WriteTo(w) // the browser has gone
	return nil
}

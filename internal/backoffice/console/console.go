// Package console is the operators' web console. It has search, lists, timelines, the review queue, the books and the conflict
// chart. It works across all tenants, and uses no JavaScript.
package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/app"
)

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(templateFuncs).ParseFS(assets, "assets/*.html"))

const (
	maxFormBytes          = 16 << 10
	contentSecurityPolicy = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

type console struct {
	*app.App
}

// Handler returns the handler for all pages. Every page requires the console's password.
func Handler(a *app.App) http.Handler {
	c := console{a}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", c.handlePage(c.search))
	mux.HandleFunc("GET /operations", c.handlePage(c.byStatus))
	mux.HandleFunc("GET /operations/{id}", c.handlePage(c.operation))
	mux.HandleFunc("GET /review", c.handlePage(c.queue))
	mux.HandleFunc("GET /books", c.handlePage(c.books))
	mux.HandleFunc("GET /books/entries.csv", c.handlePage(c.downloadEntries))
	mux.HandleFunc("GET /conflicts", c.handlePage(c.conflicts))
	mux.HandleFunc("GET /", c.handlePage(noSuchPage))
	for path, handler := range map[string]http.HandlerFunc{
		"/operations/{id}/recheck": c.handleForm(c.recheck),
		"/operations/{id}/resolve": c.handleForm(c.resolve),
		"/review/resolve":          c.resolveBatch,
	} {
		mux.HandleFunc("POST "+path, handler)
		// After a refusal, the browser shows the form's URL, and the operator may open that URL again.
		mux.HandleFunc("GET "+path, redirectToFormPage)
	}
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/style.css") })
	// A browser sends the password automatically, even with another site's form, so cross-origin forms must be refused.
	return requirePassword(a.Config.ConsolePassword, http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes)))
}

func requirePassword(password string, next http.Handler) http.Handler {
	// Comparing hashes keeps the time of the comparison from revealing the password's length.
	want := sha256.Sum256([]byte(password))
	warning := rate.Sometimes{First: 20, Interval: time.Second} // a flood of guesses must not fill the log
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		_, given, _ := r.BasicAuth()
		if got := sha256.Sum256([]byte(given)); given == "" || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			if given != "" {
				warning.Do(func() { slog.Warn("a wrong console password was given", "from", r.RemoteAddr) })
			}
			header.Set("WWW-Authenticate", `Basic realm="Sekali console", charset="UTF-8"`)
			http.Error(w, "Sign in with your own name and the console's password.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

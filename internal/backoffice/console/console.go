// Package console is the operators' web console: search, lists and timelines,
// the review queue, and the conflict chart. It spans tenants, and uses no JavaScript.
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

var templates = template.Must(template.New("").Funcs(formats).ParseFS(assets, "assets/*.html"))

const (
	maxFormBytes = 16 << 10
	policy       = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

type console struct {
	*app.App
}

// Handler returns every page, behind the password.
func Handler(a *app.App) http.Handler {
	c := console{a}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", c.show(c.search))
	mux.HandleFunc("GET /operations", c.show(c.byStatus))
	mux.HandleFunc("GET /operations/{id}", c.show(c.operation))
	mux.HandleFunc("GET /review", c.show(c.queue))
	mux.HandleFunc("GET /conflicts", c.show(c.conflicts))
	mux.HandleFunc("GET /", c.show(noSuchPage))
	for path, handler := range map[string]http.HandlerFunc{
		"/operations/{id}/recheck": c.act(c.recheck),
		"/operations/{id}/resolve": c.act(c.resolve),
		"/review/resolve":          c.resolveTogether,
	} {
		mux.HandleFunc("POST "+path, handler)
		// A refusal leaves the form's address in the browser, which may open it again.
		mux.HandleFunc("GET "+path, goBack)
	}
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/style.css") })
	// A browser sends the password by itself, also with another site's form.
	return guard(a.Config.ConsolePassword, http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes)))
}

func guard(password string, next http.Handler) http.Handler {
	// Hashes are compared, so that the time taken does not tell the length either.
	want := sha256.Sum256([]byte(password))
	warning := rate.Sometimes{First: 20, Interval: time.Second} // a flood of guesses must not fill the log
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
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

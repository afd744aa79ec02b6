package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/webhook"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

var errBadCursor = problem.Invalid("cursor", "must be a next_cursor from this list")

// query reads a list's parameters, and keeps the first error. It is strict, because an ignored filter would list the wrong
// payments.
type query struct {
	remaining url.Values
	err       error
}

func newQuery(c *gin.Context) *query {
	values, err := url.ParseQuery(c.Request.URL.RawQuery)
	q := &query{remaining: values}
	if err != nil {
		q.refuse("query", "is not properly URL-encoded")
	}
	return q
}

func (q *query) refuse(param, reason string) {
	if q.err == nil {
		q.err = problem.Invalid(param, "%s", reason)
	}
}

func (q *query) text(name string) string {
	values := q.remaining[name]
	delete(q.remaining, name)
	value := strings.TrimSpace(strings.Join(values, ""))
	switch {
	case len(values) > 1:
		q.refuse(name, "must be given once")
	case len(values) == 1 && value == "" && name != "cursor":
		q.refuse(name, "must not be empty")
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		q.refuse(name, "must be UTF-8 text with no NUL character")
	}
	return value
}

// eitherName returns the name by which the query gives a parameter that has two names.
func (q *query) eitherName(name, alias string) string {
	if !q.remaining.Has(alias) {
		return name
	}
	if q.remaining.Has(name) {
		q.refuse(alias, "means the same as "+name+", so give only one of them")
	}
	return alias
}

func (q *query) oneOf[T ~string](name string, allowed []T) T {
	value := T(strings.ToLower(q.text(name)))
	if value != "" && !slices.Contains(allowed, value) {
		q.refuse(name, fmt.Sprintf("must be one of %v", allowed))
	}
	return value
}

func (q *query) eventType(name string) string {
	text := strings.ToLower(q.text(name))
	if text != "" && (strings.HasSuffix(text, "*") || !slices.Contains(webhook.EventTypes(), text)) {
		q.refuse(name, `must be one event type, such as "payment.succeeded"`)
	}
	return text
}

func (q *query) boolean(name string) *bool {
	text := q.text(name)
	if text == "" {
		return nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		q.refuse(name, "must be true or false")
	}
	return &value
}

func (q *query) time(name string) time.Time {
	text := q.text(name)
	if text == "" {
		return time.Time{}
	}
	// The "+" of an offset arrives as a space unless it was escaped.
	value, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		q.refuse(name, "must be an RFC 3339 time with its zone, such as 2027-01-31T00:00:00+07:00")
	}
	return value
}

// page reads the cursor and the limit. Call it last, because it refuses every parameter that has not been read.
func (q *query) page() (cursor string, limit int, err error) {
	cursor, limit = q.text("cursor"), defaultLimit
	if text := q.text("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > maxLimit {
			q.refuse("limit", fmt.Sprintf("must be from 1 to %d", maxLimit))
		}
	}
	return cursor, limit, q.finish("list")
}

// finish refuses every parameter that has not been read, and returns the first error.
func (q *query) finish(what string) error {
	for name := range q.remaining {
		q.refuse(name, "is not a parameter of this "+what)
	}
	return q.err
}

// eventPage is like page, for a list whose cursor is an event's ID.
func (q *query) eventPage() (after store.EventKey, limit int, err error) {
	cursor, limit, err := q.page()
	after, ok := resource.ParseEventID(cursor)
	if err == nil && !ok && cursor != "" {
		err = errBadCursor
	}
	return after, limit, err
}

func notFoundAsBadCursor(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errBadCursor
	}
	return err
}

type page[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"next_cursor"`
}

// writePage writes the first limit items. Any item beyond them means that there is another page.
func writePage[T any](c *gin.Context, items []T, limit int, cursorAfter func(last int) string) {
	result := page[T]{Data: items}
	if len(items) > limit {
		result = page[T]{Data: items[:limit], NextCursor: new(cursorAfter(limit - 1))}
	}
	c.JSON(http.StatusOK, result)
}

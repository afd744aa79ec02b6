// Package merchant calls Sekali's API as a merchant's backend would, with no
// retries and none of the product's types, so that demos and tests see exactly
// what is on the wire.
package merchant

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

var pool = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second}}

// Client is one API key at one address.
type Client struct {
	URL    string
	APIKey string
}

// Request is one HTTP request.
type Request struct {
	Method string
	Path   string
	// Key is the idempotency key, if any.
	Key    string
	Header http.Header
	Body   []byte
}

// Response is one HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request once.
func (c Client) Do(ctx context.Context, r Request) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return Response{}, err
	}
	request.GetBody = nil // or net/http may repeat it unasked
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	if c.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+c.APIKey)
	}
	if r.Key != "" {
		request.Header.Set("Idempotency-Key", r.Key)
	}
	response, err := pool.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

// Post returns the request that posts a value as JSON.
func Post[T any](path, key string, body T) Request {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // the types of this package always encode
	}
	return Request{Method: http.MethodPost, Path: path, Key: key, Body: encoded}
}

// Waiting returns the request with Prefer: wait.
func (r Request) Waiting(seconds int) Request {
	r.Header = http.Header{"Prefer": {fmt.Sprintf("wait=%d", seconds)}}
	return r
}

// Decode reads a response's JSON.
func Decode[T any](response Response) (T, error) {
	var value T
	if err := json.Unmarshal(response.Body, &value); err != nil {
		return value, fmt.Errorf("HTTP %d with body %q: %w", response.Status, response.Body, err)
	}
	return value, nil
}

// Get fetches one object.
func (c Client) Get[T any](ctx context.Context, path string) (T, error) {
	response, err := c.Do(ctx, Request{Method: http.MethodGet, Path: path})
	if err == nil && response.Status != http.StatusOK {
		err = fmt.Errorf("GET %s: HTTP %d: %s", path, response.Status, response.Body)
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return Decode[T](response)
}

// Page is one page of a list.
type Page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"next_cursor"`
}

// List fetches every page of a list. The path may have a query.
func (c Client) List[T any](ctx context.Context, path string) ([]T, error) {
	address, err := url.Parse(path)
	if err != nil {
		return nil, err
	}
	var all []T
	for {
		page, err := c.Get[Page[T]](ctx, address.String())
		all = append(all, page.Data...)
		if err != nil || page.NextCursor == "" {
			return all, err
		}
		query := address.Query()
		query.Set("cursor", page.NextCursor)
		address.RawQuery = query.Encode()
	}
}

// Payment fetches a payment, or the fields that a refund or payout shares with one.
func (c Client) Payment(ctx context.Context, id string) (Payment, error) {
	return c.Get[Payment](ctx, Path(id))
}

// Timeline fetches a payment's timeline.
func (c Client) Timeline(ctx context.Context, id string) (Timeline, error) {
	return c.List[Entry](ctx, Path(id)+"/timeline")
}

// Await polls a payment until it has a status, or ctx ends.
func (c Client) Await(ctx context.Context, id, status string) (Payment, error) {
	var last Payment
	for {
		payment, err := c.Payment(ctx, id)
		if err == nil {
			last = payment
		}
		if last.Status == status {
			return last, nil
		}
		select {
		case <-ctx.Done():
			return last, fmt.Errorf("%s is %s and did not become %s: %w", id, last.Status, status, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

package simulator_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// document is a reply or a webhook, read without the simulator's own types.
type document struct {
	status int
	header http.Header
	raw    string
}

// at returns the values at dotted paths, joined by spaces, with "-" for a
// missing one and a list's length for "#".
func (d document) at(paths ...string) string {
	values := make([]string, len(paths))
	for i, path := range paths {
		var value any
		decoder := json.NewDecoder(strings.NewReader(d.raw))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // Some replies have no body.
		for step := range strings.SplitSeq(path, ".") {
			object, _ := value.(map[string]any)
			list, isList := value.([]any)
			value = object[step]
			if n, err := strconv.Atoi(step); err == nil && n < len(list) {
				value = list[n]
			} else if isList && step == "#" {
				value = len(list)
			}
		}
		if values[i] = "-"; value != nil {
			values[i] = fmt.Sprint(value)
		}
	}
	return strings.Join(values, " ")
}

// says is at, led by the HTTP status.
func (d document) says(paths ...string) string { return fmt.Sprint(d.status, " ", d.at(paths...)) }

// client is a merchant of any provider, with its own simulator.
type client struct {
	*shop
	path        string
	credentials document
	header      http.Header
	keyHeader   string
	webhooks    chan document
	// check and checkWebhook, if set, see every reply and every awaited webhook.
	check        func(*http.Request, document)
	checkWebhook func(document)
}

func newClient(t *testing.T, provider string) *client {
	t.Helper()
	t.Parallel()
	merchant := simulator.NewMerchant(provider, "shop")
	c := &client{
		shop: setup(t).as(merchant.Key), path: merchant.Path, credentials: document{raw: string(merchant.Credentials)},
		header: http.Header{"Content-Type": {"application/json"}}, keyHeader: "Idempotency-Key",
		webhooks: make(chan document, 256),
	}
	c.receiveWith(func(_ http.ResponseWriter, r *http.Request) {
		if raw, err := io.ReadAll(r.Body); err == nil {
			c.webhooks <- document{header: r.Header, raw: string(raw)}
		}
	})
	c.configure(simulator.Settings{})
	return c
}

func (c *client) configure(settings simulator.Settings) {
	settings.CallbackURL = c.callbackURL
	require.NoError(c.t, c.Configure(c.key, settings))
}

func (c *client) send(method, path, key, body string) document {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+c.path+path, strings.NewReader(body))
	require.NoError(c.t, err)
	if request.Header = c.header.Clone(); key != "" {
		request.Header.Set(c.keyHeader, key)
	}
	response, err := c.client.Do(request)
	require.NoError(c.t, err)
	defer func() { _ = response.Body.Close() }()
	raw, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	d := document{status: response.StatusCode, header: response.Header, raw: string(raw)}
	if c.check != nil {
		c.check(request, d)
	}
	return d
}

func (c *client) get(path string) document { c.t.Helper(); return c.send(http.MethodGet, path, "", "") }

func (c *client) post(path, key, body string) document {
	c.t.Helper()
	return c.send(http.MethodPost, path, key, body)
}

// webhook waits for one that has this value at the path, and keeps the others.
func (c *client) webhook(path, value string) document {
	c.t.Helper()
	var others []document
	defer func() {
		for _, d := range others {
			c.webhooks <- d
		}
	}()
	for timeout := time.After(patience); ; {
		select {
		case d := <-c.webhooks:
			if c.checkWebhook != nil {
				c.checkWebhook(d)
			}
			if d.at(path) == value {
				return d
			}
			others = append(others, d)
		case <-timeout:
			require.FailNow(c.t, "no such webhook came", "%s is not %s in %v", path, value, others)
		}
	}
}

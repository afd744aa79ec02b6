package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sekali/sekali/internal/operation"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func post(url string) Request {
	return Request{Method: http.MethodPost, URL: url, Header: http.Header{"Idempotency-Key": {"k1"}}, Body: []byte("{}")}
}

// dropSecond answers its first request, and hangs up on the second after reading it.
func dropSecond(t *testing.T, header string) (*httptest.Server, *atomic.Int32) {
	var received atomic.Int32
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "k1", r.Header.Get(header))
		assert.EqualValues(t, len(body), r.ContentLength)
		if received.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	}), &received
}

func TestAPostIsNotReplayedWhenAReusedConnectionDies(t *testing.T) {
	for _, header := range []string{"Idempotency-Key", "X-Idempotency-Key", "Idempotency-key"} {
		for _, body := range []string{"{}", ""} {
			t.Run(header+" "+body, func(t *testing.T) {
				server, received := dropSecond(t, header)
				request := Request{Method: http.MethodPost, URL: server.URL, Header: http.Header{header: {"k1"}}, Body: []byte(body)}
				_, err := RoundTrip(t.Context(), request)
				require.NoError(t, err)

				_, err = RoundTrip(t.Context(), request)
				require.Error(t, err)
				assert.Equal(t, operation.Reply{Outcome: operation.Unknown, Detail: "connection closed"}, ReplyForError(err))
				assert.EqualValues(t, 2, received.Load())
			})
		}
	}
}

// This shows that dropSecond does spring the trap.
func TestAPlainClientReplaysThatPost(t *testing.T) {
	for _, body := range []string{"{}", ""} {
		server, received := dropSecond(t, "Idempotency-Key")
		for range 2 {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(body))
			require.NoError(t, err)
			request.Header.Set("Idempotency-Key", "k1")
			response, err := server.Client().Do(request)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
		}
		assert.EqualValues(t, 3, received.Load())
	}
}

func TestTLSIsVerifiedAndHTTP2IsNotUsed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Proto)
	}))
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	_, err := RoundTrip(t.Context(), post(server.URL))
	assert.Equal(t, &TransportError{NotSent: true, Phrase: "could not connect: untrusted certificate"}, err)

	trusting := newPool()
	trusting.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.TLSClientConfig.RootCAs.AddCert(server.Certificate())
	response, err := roundTrip(t.Context(), trusting, post(server.URL))
	require.NoError(t, err)
	assert.Equal(t, "HTTP/1.1", string(response.Body))
}

func TestWhatNeverLeftIsNotSent(t *testing.T) {
	healthy := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") })
	stopped := serve(t, nil)
	stopped.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := RoundTrip(t.Context(), post(stopped.URL))
	assert.Equal(t, operation.Reply{Outcome: operation.NotSent, Detail: "could not connect"}, ReplyForError(err))
	_, err = RoundTrip(ended, post(healthy.URL))
	assert.Equal(t, operation.Reply{Outcome: operation.NotSent, Detail: "canceled before sending"}, ReplyForError(err))
	_, err = RoundTrip(t.Context(), post(healthy.URL+"/%zz"))
	assert.Equal(t, operation.Reply{Outcome: operation.NotSent, Detail: "invalid gateway address"}, ReplyForError(err))
	assert.Equal(t, operation.Unknown, ReplyForError(errors.New("anything else")).Outcome)
}

func TestAHandshakeThatHangsIsNotSent(t *testing.T) {
	silent := httptest.NewUnstartedServer(nil)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()

	_, err := RoundTrip(ctx, post("https://"+silent.Listener.Addr().String()))
	assert.Equal(t, &TransportError{NotSent: true, Phrase: "could not connect"}, err)
}

func TestBrokenRepliesAreUnknown(t *testing.T) {
	raw := func(reply string, reset bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if !assert.NoError(t, err) {
				return
			}
			if reset {
				_ = conn.(*net.TCPConn).SetLinger(0)
			}
			_, _ = io.WriteString(conn, reply)
			_ = conn.Close()
		}
	}
	for phrase, handler := range map[string]http.HandlerFunc{
		"connection reset":                raw("", true),
		"connection closed":               raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", false),
		"connection failed":               raw("secret garbage\r\n\r\n", false),
		"HTTP 200 with an oversized body": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxReplyBytes+1)) },
	} {
		t.Run(phrase, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				handler(w, r)
			})
			_, err := RoundTrip(t.Context(), post(server.URL))
			assert.Equal(t, &TransportError{Phrase: phrase}, err)
		})
	}
}

func TestATimeoutIsUnknownBeforeOrDuringTheReply(t *testing.T) {
	for _, started := range []bool{false, true} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if started {
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := RoundTrip(ctx, post(server.URL))
		cancel()
		assert.Equal(t, &TransportError{Phrase: "timed out"}, err)
	}
}

func TestARequestCalledNotSentNeverArrivesHoweverItRacesItsDeadline(t *testing.T) {
	var arrived sync.Map
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { arrived.Store(r.URL.Path, true) })
	var notSent []string
	for i := range 1000 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*400*time.Nanosecond)
		path := "/" + strconv.Itoa(i)
		if _, err := RoundTrip(ctx, post(server.URL+path)); err != nil && ReplyForError(err).Outcome == operation.NotSent {
			notSent = append(notSent, path)
		}
		cancel()
	}
	server.Close()
	require.NotEmpty(t, notSent)
	for _, path := range notSent {
		_, ok := arrived.Load(path)
		assert.False(t, ok, path)
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/charge", r.URL.Path)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	response, err := RoundTrip(t.Context(), post(server.URL+"/charge"))
	require.NoError(t, err)
	assert.EqualError(t, response.Unreadable(), "HTTP 307 with an unreadable body")
}

func TestClean(t *testing.T) {
	assert.Equal(t, "bad *** and ***", Clean(" bad\x00tok-1\r\nand\u202e key-2 ", "tok-1", "", "key-2"))
	assert.Equal(t, "caf?", Clean("caf\xe9"))
	assert.Equal(t, strings.Repeat("a", 195)+"***", Clean(strings.Repeat("a", 195)+"long-secret", "long-secret"))
	assert.Equal(t, strings.Repeat("€", 66), Clean(strings.Repeat("€", 100)))

	rapid.Check(t, func(t *rapid.T) {
		text := Clean(strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+rapid.String().Draw(t, "text"), 20))
		require.LessOrEqual(t, len(text), 200)
		require.True(t, utf8.ValidString(text))
		require.False(t, strings.ContainsFunc(text, unicode.IsControl))
	})
}

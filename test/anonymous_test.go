package test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/tenant"
)

// anonymousRequests makes each kind of request that needs no credential, or has a wrong one.
func anonymousRequests(callbackPath string) map[string]func() string {
	const forged = `{"order_id":"a","status_code":"200","gross_amount":"1.00","transaction_status":"settlement","signature_key":"00"}`
	read := func(path, header string) string { return "GET " + path + " HTTP/1.1\r\nHost: a\r\n" + header + "\r\n" }
	post := func(path string) string {
		return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", path, len(forged), forged)
	}
	return map[string]func() string{
		"readyz":        func() string { return read("/readyz", "") },
		"healthz":       func() string { return read("/healthz", "") },
		"openapi":       func() string { return read("/openapi.json", "") },
		"unknown-route": func() string { return read("/"+rand.Text(), "") },
		"wrong-key": func() string {
			return read("/v1/payments", "Authorization: Bearer "+tenant.NewID("sekali_test")+"\r\n")
		},
		"forged-callback": func() string { return post(callbackPath) },
		"unknown-account": func() string { return post("/callbacks/" + tenant.NewID("gwa")) },
	}
}

// flood repeats requests on many connections, each as soon as the last is answered.
type flood struct {
	answered atomic.Int64
	senders  sync.WaitGroup
}

func (f *flood) start(ctx context.Context, t testing.TB, process *devstack.Process, connections int, request func() string) {
	for range connections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(process.URL, "http://"))
		require.NoError(t, err)
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		f.senders.Go(func() {
			for replies := bufio.NewReader(conn); ; f.answered.Add(1) {
				_, _ = io.WriteString(conn, request()) // The read fails too.
				response, err := http.ReadResponse(replies, nil)
				if err != nil {
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		})
	}
}

func logLines(t testing.TB, process *devstack.Process) int {
	log, err := os.ReadFile(process.LogPath)
	require.NoError(t, err)
	return bytes.Count(log, []byte("\n"))
}

func TestFloodWithoutACredentialIsSlowedAndLetsClientsThrough(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	payment := s.create(transfer("bca"))
	// With this rate, forgeries that counted against the account would shut out its gateway.
	process, err := stack.Serve(t.Context(), []string{"SEKALI_RATE_LIMIT=5"}, "--no-worker")
	require.NoError(t, err)
	defer func() { assert.NoError(t, process.Kill()) }()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	const connections, bursts = 30, 300
	began, floods := time.Now(), map[string]*flood{}
	for name, request := range anonymousRequests(s.CallbackPath) {
		floods[name] = &flood{}
		floods[name].start(ctx, t, process, connections, request)
	}
	for name, f := range floods {
		s.eventually(name+" is answered again and again", func() bool { return f.answered.Load() > 3*connections })
	}

	flooded := s.via(process) // It has not seen the shop's key before.
	assert.Equal(t, http.StatusOK, flooded.do(get("/v1/payments")).Status)
	assert.Equal(t, http.StatusOK, flooded.do(get("/readyz")).Status)
	flooded.callBack(payment, "201", "pending", s.ServerKey, http.StatusOK)
	flooded.withKey("wrong").refused(get("/v1/payments"), http.StatusUnauthorized, "unauthorized")

	stop()
	// A busy machine only lowers the counts.
	for name, f := range floods {
		f.senders.Wait()
		assert.Less(t, float64(f.answered.Load()), bursts+time.Since(began).Seconds()*(20+3*connections), name)
	}
	assert.Less(t, float64(logLines(t, process)), 2*(bursts+10*time.Since(began).Seconds()))
}

// BenchmarkAnonymousFlood pays by card while 1,500 connections send one kind of request.
func BenchmarkAnonymousFlood(b *testing.B) {
	s := newShop(b)
	s.mute()
	kinds := anonymousRequests(s.CallbackPath)
	kinds["none"] = nil
	for name, request := range kinds {
		b.Run(name, func(b *testing.B) {
			ctx, stop := context.WithCancel(b.Context())
			var f flood
			defer f.senders.Wait()
			defer stop()
			if request != nil {
				f.start(ctx, b, stack.API, 1500, request)
			}
			began, answered, lines := time.Now(), f.answered.Load(), logLines(b, stack.API)
			cpu, postgresCPU := stack.API.CPU(), stack.Postgres.CPU()
			var took []time.Duration
			for time.Since(began) < 5*time.Second {
				key, sent := rand.Text(), time.Now()
				s.send(merchant.NewOrder(key, merchant.Card(key)).Pay(key).Waiting(60), http.StatusCreated)
				took = append(took, time.Since(sent))
				time.Sleep(200 * time.Millisecond)
			}
			seconds := time.Since(began).Seconds()
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "payment-ms")
			b.ReportMetric(float64(f.answered.Load()-answered)/seconds, "answers/s")
			b.ReportMetric(float64(logLines(b, stack.API)-lines)/seconds, "lines/s")
			b.ReportMetric((stack.API.CPU()-cpu).Seconds()/seconds, "serve-cores")
			b.ReportMetric((stack.Postgres.CPU()-postgresCPU).Seconds()/seconds, "postgres-cores")
		})
	}
}

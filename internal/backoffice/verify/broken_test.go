package verify

import (
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// matches looks for a pattern in a request's method, address and body.
func matches(r *http.Request, pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(r.Method + " " + r.URL.String() + " " + bodyOf(r))
}

// changeReply passes each request on, and lets change decide the reply.
func changeReply(next http.Handler, change func(r *http.Request, status int, body string) (int, string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := bodyOf(r)
		reply := serve(next, r)
		r.Body = io.NopCloser(strings.NewReader(sent))
		status, body := change(r, reply.Code, reply.Body.String())
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// answerWhen answers the matching requests itself, so the simulator never sees them.
func answerWhen(next http.Handler, pattern string, status int, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !matches(r, pattern) {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func setKey(r *http.Request, key string) {
	for name := range r.Header {
		if strings.EqualFold(name, "Idempotency-Key") || strings.EqualFold(name, "PayPal-Request-Id") {
			delete(r.Header, name)
			r.Header.Set(name, key)
		}
	}
}

// ignoresKey gives each matching request a new idempotency key.
func ignoresKey(pattern string) func(*bench) {
	return func(b *bench) {
		b.front = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if matches(r, pattern) {
				setKey(r, rand.Text())
			}
			b.sim.ServeHTTP(w, r)
		})
	}
}

// repeatsFirstReply passes each matching request on under a new key, but always gives the first reply to the same request.
func repeatsFirstReply(pattern string) func(*bench) {
	return func(b *bench) {
		var replies sync.Map
		ignoresKey(pattern)(b)
		b.front = changeReply(b.front, func(r *http.Request, status int, body string) (int, string) {
			if !matches(r, pattern) {
				return status, body
			}
			first, _ := replies.LoadOrStore(r.URL.Path+bodyOf(r), body)
			return http.StatusOK, first.(string)
		})
	}
}

// acceptsRepeatedReference replaces Midtrans's refusal with a second transaction under the same order ID.
func acceptsRepeatedReference(b *bench) {
	b.front = changeReply(b.sim, func(r *http.Request, status int, body string) (int, string) {
		if !strings.Contains(body, `"406"`) {
			return status, body
		}
		second, err := b.sim.Duplicate(simulator.Target{Reference: "verify_"})
		assert.NoError(b.t, err)
		r.Method, r.URL.Path = http.MethodGet, b.merchant.Path+"/v2/"+second.ID+"/status"
		reply := serve(b.sim, r)
		return reply.Code, reply.Body.String()
	})
}

func rewritesReplies(requestPattern, old, replacement string) func(*bench) {
	return func(b *bench) {
		b.front = changeReply(b.sim, func(r *http.Request, status int, body string) (int, string) {
			if matches(r, requestPattern) {
				body = regexp.MustCompile(old).ReplaceAllString(body, replacement)
			}
			return status, body
		})
	}
}

// answersUnknownReference replaces Midtrans's 404. The credentials check reads another unknown order, and is left alone.
func answersUnknownReference(status int, template string) func(*bench) {
	return func(b *bench) {
		b.front = changeReply(b.sim, func(r *http.Request, realStatus int, body string) (int, string) {
			if reference := strings.Split(r.URL.Path, "/")[3]; strings.Contains(body, `"404"`) && strings.HasPrefix(reference, "verify_") {
				return status, strings.ReplaceAll(template, "REFERENCE", reference)
			}
			return realStatus, body
		})
	}
}

func answers(pattern string, status int, body string) func(*bench) {
	return func(b *bench) { b.front = answerWhen(b.sim, pattern, status, body) }
}

// cancelHasNoEffect says that Xendit has canceled the payment request, and only reads it.
func cancelHasNoEffect(b *bench) {
	b.front = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, cancels := strings.CutSuffix(r.URL.Path, "/cancel")
		if !cancels {
			b.sim.ServeHTTP(w, r)
			return
		}
		r.Method, r.URL.Path = http.MethodGet, path
		_, _ = io.WriteString(w, strings.Replace(serve(b.sim, r).Body.String(), "REQUIRES_ACTION", "CANCELED", 1))
	})
}

// paysAtOnce pays each new payment request at Xendit before it replies.
func paysAtOnce(b *bench) {
	b.front = changeReply(b.sim, func(r *http.Request, status int, body string) (int, string) {
		if !matches(r, "POST .*/payment_requests ") {
			return status, body
		}
		_, err := b.sim.Pay(simulator.Target{Reference: "verify_"}, simulator.PayOptions{})
		assert.NoError(b.t, err)
		return status, strings.Replace(body, "REQUIRES_ACTION", "SUCCEEDED", 1)
	})
}

func sendsNoCallbacks(b *bench) { b.configure(simulator.Settings{NoCallbacks: true}) }

func TestEachBrokenRuleFailsExactlyItsCheck(t *testing.T) {
	const (
		unknownAsPending = `{"status_code": "201", "order_id": "REFERENCE", "transaction_id": "t1", "transaction_status": "pending", "gross_amount": "1.00"}`
		refundDone       = `{"id": "R1", "status": "COMPLETED", "amount": {"currency_code": "USD", "value": "10.00"}}`
	)
	for _, broken := range []struct {
		name, provider, channel string
		breakRule               func(*bench)
		failed                  []string
	}{
		{"the reference refuses what the key should replay", "midtrans", "qris", ignoresKey("/charge"), []string{"qris same_key"}},
		{"the key is ignored", "stripe", "card", ignoresKey("/payment_intents "), []string{"card same_key"}},
		{"the key is ignored", "adyen", "card", ignoresKey("/payments "), []string{"card same_key"}},
		{"the key is ignored", "paypal", "card", ignoresKey("/orders "), []string{"card same_key"}},
		{"the key is ignored", "xendit", "bca", ignoresKey("/payouts "), []string{"payout/bca same_key"}},
		{"a replayed reply hides a second transaction", "stripe", "card", repeatsFirstReply("POST .*/payment_intents "), []string{"card same_key"}},
		{"a refund's key is ignored", "stripe", "card", ignoresKey("/refunds "), []string{"card refund_same_key"}},
		{"a refund's key is ignored", "adyen", "card", ignoresKey("/refunds "), []string{"card refund_same_key"}},
		{"a replayed reply hides a second refund", "stripe", "card", repeatsFirstReply("POST .*/refunds "), []string{"card refund_same_key"}},
		{"a capture's key is ignored", "adyen", "card", ignoresKey("/captures "), []string{"card capture_same_key", "card pay_same_key"}},
		{"a second capture is accepted", "stripe", "card", repeatsFirstReply("/capture "), []string{"card repeated_capture"}},
		{"a second confirm is accepted", "stripe", "card", repeatsFirstReply("/confirm "), []string{"card repeated_pay"}},
		{"a repeated reference is accepted", "midtrans", "qris", acceptsRepeatedReference, []string{"qris repeated_reference"}},
		{"a repeated reference gets another error", "midtrans", "qris", rewritesReplies("/charge", `"406"`, `"400"`), []string{"qris repeated_reference"}},
		{"an unknown reference is an error", "midtrans", "qris", answersUnknownReference(500, `{"status_code": "500"}`), []string{"qris unknown_reference"}},
		{"an unknown reference is a proxy's page", "midtrans", "qris", answersUnknownReference(404, `<html>`), []string{"qris unknown_reference"}},
		{"an unknown reference is found", "midtrans", "qris", answersUnknownReference(200, unknownAsPending), []string{"qris unknown_reference"}},
		{"nothing is found by reference", "midtrans", "qris", answers("verify_.*/status", 404, `{"status_code": "404"}`), []string{"qris find_by_reference"}},
		{"nothing is found by reference", "xendit", "qris", answers(`requests\?`, 200, `{"data": []}`), []string{"qris find_by_reference"}},
		{"a read is garbled", "paypal", "paypal", rewritesReplies("GET", `"value":"20.00"`, `"value":"2.00"`), []string{"paypal read"}},
		{"the payer gets no code", "midtrans", "virtual_account/bni", rewritesReplies("", "va_numbers", "other"), []string{"virtual_account/bni create"}},
		{"a new payment is paid at once", "xendit", "qris", paysAtOnce, []string{"qris create"}},
		{"a cancel has no effect", "xendit", "qris", cancelHasNoEffect, []string{"qris cancel", "qris cleanup"}},
		{"a refund has no effect", "paypal", "card", answers("/refund ", 201, refundDone), []string{"card refund", "card cleanup"}},
		{"no callbacks", "midtrans", "qris", sendsNoCallbacks, []string{"callbacks"}},
		{"no callbacks", "xendit", "bca", sendsNoCallbacks, []string{"callbacks"}},
		{"no callbacks", "stripe", "card", sendsNoCallbacks, []string{"callbacks"}},
		{"no callbacks", "paypal", "card", sendsNoCallbacks, []string{"callbacks"}},
	} {
		withBench(t, broken.provider+"/"+broken.name, broken.provider, func(b *bench) {
			b.onlyChannels(broken.channel)
			broken.breakRule(b)
			report := b.run()
			assert.Equal(b.t, broken.failed, named(report, Failed), "%+v", report.Checks)
			b.assertReportsWhatRemains(report)
		})
	}
}

func TestWithoutCallbacksAdyenTakesNoMoneyAndConfirmsNothing(t *testing.T) {
	withBench(t, "adyen", "adyen", func(b *bench) {
		sendsNoCallbacks(b)
		report := b.run()
		assert.Equal(b.t, []string{"card cleanup", "callbacks"}, named(report, Failed))
		assert.Subset(b.t, named(report, Skipped), []string{"card cancel", "card capture", "card pay", "card refund"})
		assert.Len(b.t, report.Leftovers, 1, "nothing shows that the cancel worked")
		assert.Zero(b.t, b.sim.Ledger(simulator.Filter{}).Charges)
		assert.Empty(b.t, b.remaining())
	})
}

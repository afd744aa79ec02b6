package test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/worker"
)

// upgradeTakes is how long after the kill the new version starts.
const upgradeTakes = time.Minute

var wholeReviewQueue = []string{"review", "list", "--limit", "1000", "--json"}

// A failure here means that an upgrade would harm what users have stored. Fix the
// code or add a migration; do not record the fixture again.
//
// It runs alone, because it finishes over a hundred operations at once.
func TestWhatAReleaseStoredSurvivesAnUpgrade(t *testing.T) {
	paths, err := filepath.Glob("testdata/format-*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			u := upgrade(t, path)
			t.Run("every object reads the same", u.checkReads)
			t.Run("every key replays", u.checkRepeats)
			t.Run("what had been paid is in the books", u.checkOldBooks)
			u.startWork(t)
			t.Run("everything in flight finishes with one movement", u.checkEndings)
			t.Run("the books end equal to the gateway's ledger", u.checkBooks)
			t.Run("a resend has the first send's key and bytes", u.checkResends)
			t.Run("the webhooks that were owed arrive", u.checkWebhooks)
		})
	}
}

// upgraded is today's Sekali on a fixture's database. It runs inside the test, so
// that it and the gateway can tell the time as if the kill had just happened.
type upgraded struct {
	manifest
	own *devstack.Stack
	// env holds the settings that the sekali command needs besides the stack's.
	env        []string
	app        *app.App
	url        string
	sim        *simulator.Simulator
	gatewayURL string
	// movedBefore is each scene's ledger at the kill, by tenant.
	movedBefore map[string]map[simulator.MovementKind]int
	endpoints   *receiver
}

func upgrade(t *testing.T, path string) *upgraded {
	fixture, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer fixture.Close()
	read := func(name string) []byte {
		data, err := fs.ReadFile(fixture, name)
		require.NoError(t, err)
		return data
	}
	u := &upgraded{own: ownStack(t, devstack.Options{Bare: true}), movedBefore: map[string]map[simulator.MovementKind]int{}}
	require.NoError(t, json.Unmarshal(read(fixtureManifest), &u.manifest))
	u.sql(t, string(read(fixtureDatabase)))
	u.env = []string{"SEKALI_MASTER_KEY=" + u.MasterKey, "SEKALI_SWEEP_INTERVAL=2s"}
	mustRun(t, u.own, u.env, "migrate")

	behind := time.Since(u.KilledAt.Add(upgradeTakes))
	now := func() time.Time { return time.Now().Add(-behind) }
	server := httptest.NewUnstartedServer(nil)
	u.url = "http://" + server.Listener.Addr().String()
	u.app, err = app.New(config.Config{
		DatabaseURL: u.own.DatabaseURL, MasterKey: u.MasterKey, TemporalAddress: u.own.TemporalAddress, TemporalNamespace: u.own.Namespace,
		PublicURL: u.url, RateLimit: 10_000, GatewayTimeout: 30 * time.Second, ResponseRetention: 30 * aDay, AllowPrivateWebhooks: true,
	}, now)
	require.NoError(t, err)
	t.Cleanup(u.app.Close)
	server.Config.Handler = api.Handler(u.app)
	server.Start()
	t.Cleanup(server.Close)
	u.startGateway(t, read(fixtureSimulator), now)
	return u
}

func (u *upgraded) sql(t *testing.T, statement string, args ...any) {
	_, err := connect(t, u.own).Exec(t.Context(), statement, args...)
	require.NoError(t, err)
}

// startGateway restores the gateway with its ledger and keys, and without its faults.
func (u *upgraded) startGateway(t *testing.T, state []byte, now func() time.Time) {
	stateFile := filepath.Join(t.TempDir(), fixtureSimulator)
	require.NoError(t, os.WriteFile(stateFile, bytes.ReplaceAll(state, []byte(u.APIURL+"/"), []byte(u.url+"/")), 0o600))
	var err error
	u.sim, err = simulator.New(simulator.Options{StateFile: stateFile, Now: now})
	require.NoError(t, err)
	gateway := httptest.NewServer(u.sim)
	t.Cleanup(gateway.Close)
	t.Cleanup(func() { assert.NoError(t, u.sim.Close()) })
	u.gatewayURL = gateway.URL
	for _, scene := range u.Scenes {
		u.movedBefore[scene.Tenant.ID] = u.moved(scene)
	}
}

// startWork points the stored addresses at this test's servers, and starts the worker.
func (u *upgraded) startWork(t *testing.T) {
	u.endpoints = &receiver{shop: &shop{t: t}}
	u.endpoints.status.Store(http.StatusOK)
	server := httptest.NewServer(u.endpoints)
	t.Cleanup(server.Close)
	u.sql(t, "UPDATE gateway_accounts SET base_url = replace(base_url, $1, $2)", u.SimulatorURL, u.gatewayURL)
	// Webhooks tell the time by PostgreSQL's clock, which the test cannot put back.
	u.sql(t, "UPDATE webhook_endpoints SET url = $1, previous_until = previous_until + (now() - $2)", server.URL, u.KilledAt)
	u.sql(t, "UPDATE webhook_deliveries SET due_at = now() WHERE due_at > now()")
	for _, scene := range u.Scenes {
		u.resumeCallbacks(t, scene)
	}

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, worker.Run(ctx, u.app)) })
	running.Go(func() { u.app.WebhookDispatcher.Run(ctx) })
	t.Cleanup(running.Wait)
	t.Cleanup(stop)
}

func (u *upgraded) shop(t *testing.T, scene *recordedScene) *shop {
	return &shop{t: t, Tenant: scene.Tenant, api: merchant.Client{URL: u.url, APIKey: scene.Tenant.APIKey}}
}

func (scene *recordedScene) String() string { return scene.Provider + ": " + scene.Name }

func (scene *recordedScene) filter() simulator.Filter {
	return simulator.Filter{Merchant: scene.Tenant.ServerKey}
}

func (u *upgraded) moved(scene *recordedScene) map[simulator.MovementKind]int {
	counts := map[simulator.MovementKind]int{}
	for _, movement := range u.sim.Ledger(scene.filter()).Movements {
		counts[movement.Kind]++
	}
	return counts
}

// assertKept checks that now has every value that was had. It may have further fields.
func assertKept(t *testing.T, where string, was, now jsontext.Value) {
	switch was.Kind() {
	case '{':
		var before, after map[string]jsontext.Value
		require.NoError(t, json.Unmarshal(was, &before))
		require.NoError(t, json.Unmarshal(now, &after), where)
		for name, value := range before {
			assertKept(t, where+"."+name, value, after[name])
		}
	case '[':
		var before, after []jsontext.Value
		require.NoError(t, json.Unmarshal(was, &before))
		require.NoError(t, json.Unmarshal(now, &after), where)
		require.Equal(t, len(before), len(after), "%s was %s, and is %s", where, was, now)
		for i, value := range before {
			assertKept(t, fmt.Sprintf("%s[%d]", where, i), value, after[i])
		}
	default:
		assert.JSONEq(t, string(was), string(now), where)
	}
}

func (u *upgraded) checkAnswers(t *testing.T, scene *recordedScene, answers []recordedAnswer) {
	require.NotEmpty(t, answers)
	for _, was := range answers {
		where := fmt.Sprintf("%s: %s %s %s", scene, was.Request.Method, was.Request.Path, was.Request.Key)
		now := u.shop(t, scene).do(was.Request)
		require.Equal(t, was.Status, now.Status, "%s: %s", where, now.Body)
		if was.Final {
			assert.Equal(t, was.Body, string(now.Body), where)
		} else {
			assertKept(t, where, jsontext.Value(was.Body), now.Body)
		}
	}
}

func (u *upgraded) checkReads(t *testing.T) {
	for _, scene := range u.Scenes {
		u.checkAnswers(t, scene, scene.Reads)
	}
	assertKept(t, "the review queue", u.ReviewQueue, jsontext.Value(mustRun(t, u.own, u.env, wholeReviewQueue...)))
}

func (u *upgraded) checkRepeats(t *testing.T) {
	for _, scene := range u.Scenes {
		u.checkAnswers(t, scene, scene.Repeats)
	}
}

// actOutside does what the gateway, the payer or the merchant would do after the upgrade.
func (u *upgraded) actOutside(t *testing.T, scene *recordedScene) {
	var err error
	switch target := (simulator.Target{Reference: scene.Subject}); scene.Ending.Waits {
	case payerPays:
		u.shop(t, scene).await(scene.Subject, "pending")
		_, err = u.sim.Pay(target, simulator.PayOptions{})
	case bankFinishes:
		_, err = u.sim.FinishTransfer(target)
	case merchantCaptures:
		u.shop(t, scene).begin(merchant.Capture(scene.Subject, "", "after-the-upgrade"))
	}
	require.NoError(t, err, scene)
}

// resumeCallbacks lets the gateway call back. Adyen cannot be asked, and delivers again what was not acknowledged.
func (u *upgraded) resumeCallbacks(t *testing.T, scene *recordedScene) {
	require.NoError(t, u.sim.Configure(scene.Tenant.ServerKey, simulator.Settings{CallbackURL: u.url + scene.Tenant.CallbackPath}))
	for _, transaction := range u.sim.Transactions(scene.filter()) {
		if scene.Provider == "adyen" && scene.Ending.Status != "" && transaction.State != simulator.StatePending {
			_, err := u.sim.ResendCallback(simulator.Target{TransactionID: transaction.ID}, 0)
			require.NoError(t, err, scene)
		}
	}
}

func (u *upgraded) checkEndings(t *testing.T) {
	statusAtKill := map[string]string{}
	for _, scene := range u.Scenes {
		i := slices.IndexFunc(scene.Reads, func(read recordedAnswer) bool { return read.Request.Path == merchant.Path(scene.Subject) })
		var subject merchant.Payment
		require.NoError(t, json.Unmarshal([]byte(scene.Reads[i].Body), &subject))
		statusAtKill[scene.Subject] = subject.Status
		u.actOutside(t, scene)
	}
	for _, scene := range u.Scenes {
		if scene.Ending.Status == "" {
			continue
		}
		t.Run(scene.String(), func(t *testing.T) {
			s := u.shop(t, scene)
			assert.Empty(t, s.await(scene.Subject, scene.Ending.Status).Review.Reason)
			for _, repeat := range scene.Repeats {
				assert.Less(t, s.until(repeat.Request, true).Status, http.StatusMultipleChoices)
			}
		})
	}
	// The ledgers are read last, so that a second movement has had time to show.
	for _, scene := range u.Scenes {
		before, after := u.movedBefore[scene.Tenant.ID], u.moved(scene)
		if scene.Ending.Status == "" {
			assert.Equal(t, before, after, scene)
			assert.Equal(t, statusAtKill[scene.Subject], u.shop(t, scene).payment(scene.Subject).Status, scene)
			continue
		}
		assert.Equal(t, 1, after[scene.Ending.Moves], scene)
		for kind, times := range after {
			assert.Equal(t, 1, times, "%s: %s", scene, kind)
		}
	}
}

// onlyAsks reports whether a request to the gateway changes nothing there.
func onlyAsks(request simulator.LoggedRequest) bool {
	return slices.Contains([]simulator.Call{simulator.CallStatus, simulator.CallToken, simulator.CallVerify}, request.Call)
}

func (u *upgraded) checkResends(t *testing.T) {
	resentAt := map[string]bool{}
	for _, scene := range u.Scenes {
		for _, now := range u.sim.Requests(scene.filter()) {
			for _, was := range scene.Sends {
				if was.Call == now.Call && was.Reference == now.Reference && was.RefundReference == now.RefundReference {
					assert.Equal(t, []string{was.IdempotencyKey, was.BodyHash}, []string{now.IdempotencyKey, now.BodyHash}, "%s: %s", scene, now.Call)
					resentAt[scene.Provider] = true
				}
			}
		}
	}
	for _, scene := range u.Scenes {
		require.True(t, resentAt[scene.Provider], "nothing was sent again to %s", scene.Provider)
	}
}

func (u *upgraded) checkWebhooks(t *testing.T) {
	require.NotEmpty(t, u.Webhooks.Owed)
	arrived := map[string]string{}
	(&shop{t: t}).eventually("every event that was owed has arrived", func() bool {
		for _, arrival := range u.endpoints.got() {
			arrived[arrival.id()] = string(arrival.body)
		}
		return len(arrived) >= len(u.Webhooks.Owed)
	})
	assert.Equal(t, u.Webhooks.Owed, arrived)
	// All endpoints share this receiver, so a request to another one would fail to verify.
	for _, arrival := range u.endpoints.got() {
		for _, secret := range u.Webhooks.Secrets {
			assert.True(t, arrival.verifies(secret), arrival.id())
		}
	}
}

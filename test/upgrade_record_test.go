package test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

var newFixture = flag.String("fixture", "", "record an upgrade fixture into this file, with the sekali in SEKALI_BIN_DIR")

// recorder plays the scenes on the tests' stack, which it then kills.
type recorder struct {
	t *testing.T

	mu sync.Mutex
	manifest
	// claims holds the accepted requests, by API key and then by idempotency key.
	claims map[string]map[string]merchant.Request
}

func TestRecordUpgradeFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("it writes a file and kills the stack; run it alone, with -fixture")
	}
	require.NoFileExists(t, *newFixture, "a fixture is never made again")
	r := &recorder{t: t, claims: map[string]map[string]merchant.Request{}}
	r.MasterKey, r.APIURL, r.SimulatorURL = stack.MasterKey, stack.URL, stack.SimulatorURL
	merchant.Intercept(r.noteClaims)

	// Its timeout is long, so that the calls of the last scenes are still open when it dies.
	patient, err := stack.Serve(t.Context(), []string{"SEKALI_GATEWAY_TIMEOUT=45s"})
	require.NoError(t, err)
	r.playWebhooks()
	r.play(stack.API, slices.DeleteFunc(scenes(), func(sc scene) bool { return sc.killed }))
	r.play(patient, slices.DeleteFunc(scenes(), func(sc scene) bool { return !sc.killed }))
	for _, process := range []*devstack.Process{patient, stack.API, second} {
		require.NoError(t, process.Kill())
	}
	r.KilledAt = time.Now()

	checkCoverage(t)
	files := r.histories()
	r.ask()
	files[fixtureDatabase] = &fstest.MapFile{Data: dumpDatabase(t)}
	require.NoError(t, stack.Simulator.Close())
	gatewayState, err := os.ReadFile(filepath.Join(stack.Dir, "simulator.json"))
	require.NoError(t, err)
	files[fixtureSimulator] = &fstest.MapFile{Data: gatewayState}
	encoded, err := json.Marshal(r.manifest)
	require.NoError(t, err)
	files[fixtureManifest] = &fstest.MapFile{Data: encoded}

	for _, file := range files {
		file.Mode, file.ModTime = 0o644, r.KilledAt
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	require.NoError(t, archive.AddFS(files))
	require.NoError(t, archive.Close())
	require.NoError(t, os.WriteFile(*newFixture, packed.Bytes(), 0o644))
}

func (r *recorder) noteClaims(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(sent *http.Request) (*http.Response, error) {
		request := merchant.Request{Method: sent.Method, Path: sent.URL.Path, Key: sent.Header.Get("Idempotency-Key")}
		if request.Key == "" {
			return next.RoundTrip(sent)
		}
		request.Body, _ = io.ReadAll(sent.Body) // it is in memory
		sent.Body = io.NopCloser(bytes.NewReader(request.Body))
		r.mu.Lock()
		apiKey := strings.TrimPrefix(sent.Header.Get("Authorization"), "Bearer ")
		if r.claims[apiKey] == nil {
			r.claims[apiKey] = map[string]merchant.Request{}
		}
		r.claims[apiKey][request.Key] = request.Waiting(0)
		r.mu.Unlock()
		return next.RoundTrip(sent)
	})
}

func (r *recorder) play(via *devstack.Process, scenes []scene) {
	played := r.t.Run("scenes", func(t *testing.T) {
		for _, sc := range scenes {
			t.Run(sc.provider+"/"+sc.name, func(t *testing.T) {
				t.Parallel()
				s := shopAt(t, sc.provider).via(via)
				r.add(&recordedScene{Name: sc.name, Provider: sc.provider, Tenant: s.Tenant, Subject: sc.play(s), Ending: sc.ending})
			})
		}
	})
	require.True(r.t, played)
}

func (r *recorder) add(scene *recordedScene) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Scenes = append(r.Scenes, scene)
}

// playWebhooks leaves three endpoints: one has all its events, one is disabled, and one is owed them.
func (r *recorder) playWebhooks() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status, _ := strconv.Atoi(path.Base(request.URL.Path))
		w.WriteHeader(status)
	}))
	r.t.Cleanup(server.Close)
	s := shopAt(r.t, "midtrans")
	create := func(status string, eventTypes ...string) *receiver {
		request := merchant.Post(endpointsPath, "endpoint-"+status, webhookEndpoint{URL: server.URL + "/" + status + "?a=<1>&b=2", EventTypes: eventTypes})
		return &receiver{shop: s, webhookEndpoint: s.decode[webhookEndpoint](s.do(request), http.StatusCreated)}
	}
	healthy, gone, failing := create("200"), create("410", "order.paid"), create("500")
	rotated := s.decode[webhookEndpoint](s.do(failing.post("/rotate_secret", "rotate", `{"overlap_seconds": 604800}`)), http.StatusOK)
	id := s.unpaid("midtrans")
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")

	r.Webhooks = recordedWebhooks{Secrets: []string{failing.Secret, rotated.Secret}, Owed: map[string]string{}}
	var last string
	for _, body := range s.list[jsontext.Value]("/v1/events") {
		var event merchant.Event
		require.NoError(r.t, json.Unmarshal(body, &event))
		healthy.awaitDelivery(event.ID, "succeeded")
		failing.awaitDelivery(event.ID, "pending")
		r.Webhooks.Owed[event.ID], last = string(body), event.ID
	}
	gone.awaitDelivery(last, "failed")
	r.add(&recordedScene{Name: "webhooks", Provider: "midtrans", Tenant: s.Tenant, Subject: id})
}

// checkCoverage fails unless the scenes have left every status and every reason for a review.
func checkCoverage(t *testing.T) {
	rows, err := database.Query(t.Context(), `
		SELECT concat(t.name, ': ', kind, ', ', status) FROM operations JOIN tenants t ON t.id = tenant_id
		UNION SELECT review_reason FROM operations`)
	require.NoError(t, err)
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	var missing []string
	expect := func(what string) {
		if !slices.Contains(stored, what) && !slices.Contains(impossibleScenes, what) {
			missing = append(missing, what)
		}
	}
	eachMovement(func(provider string, m movement) {
		for _, status := range statusesOf(m) {
			expect(fmt.Sprintf("%s: %s, %s", provider, m.name, status))
		}
	})
	for _, reason := range operation.Reasons() {
		if reason != operation.UnknownReference { // it has no operation
			expect(string(reason))
		}
	}
	require.Empty(t, missing)
}

func statusesOf(m movement) []operation.Status {
	switch m.name {
	case "charge":
		return operation.Statuses()
	case "capture", "cancel":
		return []operation.Status{operation.Processing, operation.Uncertain, operation.Succeeded, operation.Failed}
	default:
		return slices.DeleteFunc(operation.Statuses(), func(status operation.Status) bool { return status == operation.Authorized })
	}
}

func (r *recorder) histories() fstest.MapFS {
	time.Sleep(3 * time.Second) // Temporal indexes a workflow a second late.
	running, err := temporal.ListWorkflow(r.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: 1000,
		Query:    `ExecutionStatus = "Running" AND WorkflowType IN ("` + workflows.OperationWorkflow + `", "` + workflows.WebhookRetriesWorkflow + `")`,
	})
	require.NoError(r.t, err)
	files, s := fstest.MapFS{}, &shop{t: r.t}
	for _, info := range running.GetExecutions() {
		id := info.GetExecution().GetWorkflowId()
		name := path.Join(fixtureHistories, strings.ReplaceAll(id, "/", "-")+".json")
		files[name] = &fstest.MapFile{Data: historyJSON(r.t, s.eventsOf(workflowRun{id: id}))}
	}
	return files
}

// ask records the answers of a process that has no worker, and so changes no operation.
func (r *recorder) ask() {
	process, err := stack.Serve(r.t.Context(), nil, "--no-worker")
	require.NoError(r.t, err)
	shopOf := func(scene *recordedScene) *shop {
		return &shop{t: r.t, Tenant: scene.Tenant, api: merchant.Client{URL: process.URL, APIKey: scene.Tenant.APIKey}}
	}
	answer := func(s *shop, request merchant.Request) recordedAnswer {
		response := s.do(request)
		final := request.Key != "" && response.Header.Get("Retry-After") == ""
		require.True(r.t, !final || response.Header.Get("Idempotent-Replayed") == "true", "%s", response.Body)
		return recordedAnswer{Request: request, Status: response.Status, Body: string(response.Body), Final: final}
	}
	for _, scene := range r.Scenes {
		for _, request := range r.claims[scene.Tenant.APIKey] {
			scene.Repeats = append(scene.Repeats, answer(shopOf(scene), request))
		}
	}
	require.NoError(r.t, process.Restart(r.t.Context())) // It writes the repeats into the timelines as it stops.

	for _, scene := range r.Scenes {
		s := shopOf(scene)
		for _, address := range s.readable() {
			scene.Reads = append(scene.Reads, answer(s, get(address)))
		}
		scene.Sends = slices.DeleteFunc(stack.Simulator.Requests(s.filter()), onlyAsks)
	}
	r.ReviewQueue = jsontext.Value((&shop{t: r.t}).command(wholeReviewQueue...))
	require.NoError(r.t, process.Stop())
}

// readable lists the address of all that a shop can read.
func (s *shop) readable() []string {
	addresses := []string{"/v1/events", "/v1/idempotency/stats", endpointsPath}
	for _, list := range []string{"/v1/payments", "/v1/refunds", "/v1/payouts"} {
		addresses = append(addresses, list)
		for _, object := range s.list[merchant.Payment](list) {
			addresses = append(addresses, merchant.Path(object.ID), merchant.Path(object.ID)+"/timeline")
		}
	}
	for _, endpoint := range s.list[webhookEndpoint](endpointsPath) {
		addresses = append(addresses, endpoint.path()+"/deliveries")
	}
	return addresses
}

// dumpDatabase returns plain SQL, without the commands that only psql knows.
func dumpDatabase(t *testing.T) []byte {
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=100", stack.DatabaseURL).Output()
	require.NoError(t, err)
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(dump, nil)
}

package test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/chaos"
	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/simulation"
)

var runMutants = flag.Bool("mutants", false, "run chaos and the simulation against builds that each lack a guard")

// patch renames one declaration and appends another in its place.
type patch struct {
	file string
	// declaration matches up to the end of the name in its first group, and what follows in its second.
	declaration string
	replacement string
}

const (
	permitFile = "internal/operation/permit.go"
	resendFile = "internal/operation/resend.go"
	planFile   = "internal/operation/plan.go"
	sendFile   = "internal/engine/gatewaycall/send.go"
	ordersFile = "internal/store/orders.go"
)

// The order lock is SQL, so the simulation has its own copy of it.
var noSimulatedOrderLock = patch{"internal/dev/simulation/commit.go", `(func \(db \*database\) otherHolders)(\()`, `
func (db *database) otherHolders(*operation.Operation) []*row { return nil }`}

// mutants each lack one guard. They exist only as overlays, so no switch ships.
var mutants = []struct {
	name string
	// The simulation must catch every mutant. byChaos is empty for one that needs faults which chaos does not have.
	byChaos, bySimulation check.Kind
	patches               []patch
}{
	{"permit", check.BlindResend, check.BlindResend, []patch{
		{permitFile, `(func \(o \*Operation\) Permit)(\()`, `
func (o *Operation) Permit(now time.Time, timeout time.Duration, sender uint32) (Permit, bool) {
	if permit, ok := o.PermitIntact(now, timeout, sender); ok {
		return permit, true
	}
	attempt := o.Current()
	attempt.Sends = append(attempt.Sends, Send{At: now, Deadline: now.Add(timeout), Sender: sender})
	o.Journal.Changed = true
	return Permit{Attempt: len(o.Attempts), Send: len(attempt.Sends), Deadline: now.Add(timeout), Sender: sender, Target: o.Target}, true
}`},
		{planFile, `(func \(s Step\) Due)(\()`, `
func (s Step) Due(action Action, now time.Time) bool { return action == DoSend || s.DueIntact(action, now) }`},
		// One call for each run of the activity, so that only a rerun sends again.
		{sendFile, `(func \(c \*Caller\) Send)(\()`, `
func (c *Caller) Send(ctx context.Context, op *operation.Operation) error { return c.sendOnce(ctx, op) }`},
	}},
	{"read before a resend", check.BlindResend, check.BlindResend, []patch{
		{resendFile, `(func \(a \*Attempt\) decideResend)(\()`, `
func (a *Attempt) decideResend(at time.Time) sendDecision {
	asIfRead := *a
	asIfRead.NotFound.Reads++
	return asIfRead.decideResendIntact(at)
}`},
		{planFile, `(func \(o \*Operation\) WorkflowStep)(\()`, `
func (o *Operation) WorkflowStep(now time.Time) Step {
	if send := o.decideSend(now); send.allowed() {
		return Step{Action: DoSend, At: send.at}
	}
	return o.WorkflowStepIntact(now)
}`},
	}},
	{"order lock", check.DoubleCharge, check.DoubleCharge, []patch{
		{ordersFile, `(\slockOrder)(\s+=)`, `const lockOrder = "SELECT $1::text, $2::text"`},
		{ordersFile, `(func otherHolders)(\()`, `
func otherHolders(tenant, order, kind, id string) string { return otherHoldersIntact(tenant, order, kind, id) + " AND false" }`},
		noSimulatedOrderLock,
	}},
	{"a decision closes only what its author saw", "", check.WrongRecord, []patch{
		{"internal/operation/review_resolve.go", `(func \(o decisionRules\) unseenBy)(\()`, `
func (o decisionRules) unseenBy(Decision, Review) bool { return false }`},
	}},
	{"the permit repeats the checks of acceptance", "", check.OrderShared, []patch{
		{"internal/operation/obstacle.go", `(func \(o \*Operation\) findObstacle)(\()`, `
func (o *Operation) findObstacle() *obstacle {
	if accepted := o.Status != ""; accepted {
		return nil
	}
	return o.findObstacleIntact()
}`},
	}},
	{"the payment is read before a refund by payout", "", check.OverRefund, []patch{
		{sendFile, `(func \(c \*Caller\) readPaymentFirst)(\()`, `
func (c *Caller) readPaymentFirst(context.Context, *operation.Operation) (string, error) { return "", nil }`},
	}},
	{"Adyen may repeat what failed", "", check.DoubleCharge, []patch{
		{"internal/gateway/adyen/callback.go", `(func \(i webhookItem\) callback)(\()`, `
func (i webhookItem) callback() (gateway.Callback, bool) {
	callback, ok := i.callbackIntact()
	if callback.Report.GatewayUnsure {
		callback.Report.Status, callback.Report.GatewayUnsure = operation.Reversed, false
	}
	return callback, ok
}`},
	}},
	{"a hosted payment waits for its tries", "", check.StillPayable, []patch{
		{"internal/operation/page.go", `(func \(o statusRules\) derivePage)(\()`, `
func (o statusRules) derivePage(page *TrackedTransaction) Status {
	if page.Status != Pending && o.canceling() {
		return Canceled
	}
	return page.Status
}`},
	}},
	{"a checkout waits for its last try to end", "", check.SecondCode, []patch{
		{"internal/checkout/state.go", `(func weight)(\()`, `
func weight(payment *operation.Operation) int {
	if payment != nil && payment.Amendment.Open() {
		return 0
	}
	return weightIntact(payment)
}`},
		// The order lock would refuse the next try too.
		noSimulatedOrderLock,
	}},
}

// overlay writes the patched files, and returns the file that `go build -overlay` takes.
func overlay(t *testing.T, patches []patch) string {
	dir, replace := t.TempDir(), map[string]string{}
	for _, p := range patches {
		original, err := filepath.Abs(filepath.Join("..", p.file))
		require.NoError(t, err)
		from, patched := original, filepath.Join(dir, filepath.Base(p.file))
		if replace[original] != "" {
			from = patched
		}
		source, err := os.ReadFile(from)
		require.NoError(t, err)
		declaration := regexp.MustCompile(p.declaration)
		require.Len(t, declaration.FindAll(source, -1), 1, "%s must declare %s once; update the mutant", p.file, p.declaration)
		source = append(declaration.ReplaceAll(source, []byte("${1}Intact${2}")), "\n"+p.replacement+"\n"...)
		require.NoError(t, os.WriteFile(patched, source, 0o600))
		replace[original] = patched
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, err)
	path := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(path, encoded, 0o600))
	return path
}

func buildMutant(t *testing.T, patches []patch, args ...string) {
	args = append([]string{"build", "-overlay", overlay(t, patches)}, args...)
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "update the mutant: %s", out)
}

func TestMutantsStillCompile(t *testing.T) {
	for _, mutant := range mutants {
		var packages []string
		for _, p := range mutant.patches {
			packages = append(packages, filepath.Join("..", filepath.Dir(p.file)))
		}
		buildMutant(t, mutant.patches, packages...)
	}
}

func TestMutantsAreCaughtByChaos(t *testing.T) {
	if !*runMutants {
		t.Skip("it takes minutes; `make mutants` runs it")
	}
	for _, mutant := range mutants {
		if mutant.byChaos == "" {
			continue
		}
		t.Run(mutant.name, func(t *testing.T) {
			bin := t.TempDir()
			buildMutant(t, mutant.patches, "-ldflags", "-s -w", "-o", bin, "../cmd/sekali")
			require.NoError(t, os.Symlink(filepath.Join(binDir(), "sekali-temporal"), filepath.Join(bin, "sekali-temporal")))

			own := ownStack(t, devstack.Options{BinDir: bin, Env: chaos.Settings})
			report, err := chaos.Run(t.Context(), own, chaos.Options{Seed: 1, Orders: 150, Patience: time.Minute})
			require.NoError(t, err)
			found := map[check.Kind]int{}
			for _, violation := range report.Violations {
				found[violation.Kind]++
			}
			t.Logf("%d payments: %v", report.Payments, found)
			assert.Positive(t, found[mutant.byChaos])
			require.NotEmpty(t, report.Stories)
			assert.Contains(t, report.Stories[0], "Sekali's timeline")
		})
	}
}

func TestMutantsAreCaughtBySimulation(t *testing.T) {
	if !*runMutants {
		t.Skip("it takes minutes; `make mutants` runs it")
	}
	for _, mutant := range mutants {
		t.Run(mutant.name, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), "sekali-dev")
			buildMutant(t, mutant.patches, "-ldflags", "-s -w", "-o", binary, "../cmd/sekali-dev")

			printed, err := exec.CommandContext(t.Context(), binary, "simulate", "--seed", "1", "--operations", "50000", "--json").Output()
			exit, failed := errors.AsType[*exec.ExitError](err)
			require.True(t, failed, "the run must fail, and its error is %v", err)
			var report simulation.Report
			require.NoError(t, json.Unmarshal(printed, &report))
			require.NotEmpty(t, report.Failures)
			found := map[check.Kind]int{}
			for _, failure := range report.Failures {
				found[failure.Kind]++
			}
			t.Logf("%d operations, first in order %d: %v", report.Operations, report.Failures[0].Order, found)
			assert.Positive(t, found[mutant.bySimulation])
			assert.Regexp(t, `(?s)Order \d+ of seed 1.*VIOLATION`, string(exit.Stderr))
		})
	}
}

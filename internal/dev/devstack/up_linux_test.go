package devstack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience = 2 * time.Minute
	tick     = 20 * time.Millisecond
)

// running is a `sekali-dev up`, seen from outside.
type running struct {
	cmd     *exec.Cmd
	exited  chan struct{}
	printed string
	env     map[string]string
}

func upCommand(t *testing.T, dir string) *exec.Cmd {
	return exec.CommandContext(t.Context(), filepath.Join(binDir(t), "sekali-dev"), "up", "--dir", dir, "--free-ports")
}

func up(t *testing.T, dir string) *running {
	t.Helper()
	out, err := os.CreateTemp(t.TempDir(), "output")
	require.NoError(t, err)
	defer out.Close()
	r := &running{cmd: upCommand(t, dir), exited: make(chan struct{}), env: map[string]string{}}
	r.cmd.Stdout, r.cmd.Stderr = out, out
	// Everything that it starts stays in this session, even as an orphan.
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // The test reads ProcessState.
		close(r.exited)
	}()

	for deadline := time.After(patience); !strings.Contains(r.printed, "curl"); r.printed = readFile(t, out.Name()) {
		select {
		case <-r.exited:
			t.Fatalf("sekali-dev exited:\n%s", readFile(t, out.Name()))
		case <-deadline:
			t.Fatalf("sekali-dev is not ready:\n%s", r.printed)
		case <-time.After(tick):
		}
	}
	for line := range strings.Lines(readFile(t, filepath.Join(dir, "env"))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		r.env[name] = value
	}
	return r
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// family lists the live processes that descend from the stack. PostgreSQL's
// backends start sessions of their own, so they are found by their parent.
func (r *running) family() []int {
	var pids []int
	all := liveProcesses()
	for pid, p := range all {
		if p.session == r.cmd.Process.Pid || all[p.parent].session == r.cmd.Process.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

type processStat struct{ parent, session int }

func liveProcesses() map[int]processStat {
	all := map[int]processStat{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // One that has just exited fails the scan below.
		var p processStat
		var state string
		var group int
		_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &group, &p.session)
		if err == nil && state != "Z" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			all[pid] = p
		}
	}
	return all
}

// end signals the stack and requires that none of its processes remains.
func (r *running) end(t *testing.T, sig syscall.Signal) {
	t.Helper()
	family := r.family()
	require.Greater(t, len(family), 4, "sekali-dev, serve, Temporal, PostgreSQL and its backends")
	require.NoError(t, r.cmd.Process.Signal(sig))
	<-r.exited
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		live := liveProcesses()
		for _, pid := range family {
			_, left := live[pid]
			assert.False(c, left, "process %d is left", pid)
		}
	}, 10*time.Second, tick)
}

func (r *running) call(t *testing.T, method, url, key, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Close = true
	if key != "" {
		req.Header.Set("Authorization", "Bearer "+r.env["SEKALI_API_KEY"])
		req.Header.Set("Idempotency-Key", key)
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Prefer", "wait=60")
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(answer)
}

// pay sends the body of the printed curl line, for an order named after the key.
func (r *running) pay(t *testing.T, key string) string {
	t.Helper()
	body := regexp.MustCompile(`-d '(.*)'`).FindStringSubmatch(r.printed)
	require.NotNil(t, body, r.printed)
	status, answer := r.call(t, http.MethodPost, r.env["SEKALI_URL"]+"/v1/payments", key, strings.Replace(body[1], "INV-0001", key, 1))
	require.Equal(t, http.StatusCreated, status, answer)
	var payment struct{ Status string }
	require.NoError(t, json.Unmarshal([]byte(answer), &payment))
	require.Equal(t, "pending", payment.Status, "the simulator issued a virtual account")
	return answer
}

func TestUpKeepsItsDataAndLeavesNoProcess(t *testing.T) {
	// As root, this puts the data where PostgreSQL's user cannot walk to it.
	private := t.TempDir()
	require.NoError(t, os.Chmod(private, 0o700))
	dir := filepath.Join(private, "my stack")
	envFile := filepath.Join(dir, "env")

	first := up(t, dir)
	for _, name := range []string{
		"SEKALI_DATABASE_URL", "SEKALI_TEMPORAL_ADDRESS", "SEKALI_TEMPORAL_NAMESPACE", "SEKALI_MASTER_KEY",
		"SEKALI_PUBLIC_URL", "SEKALI_URL", "SEKALI_API_KEY", "TEMPORAL_UI_URL", "SIMULATOR_URL",
		"SEKALI_CONSOLE_URL", "SEKALI_ALLOW_PRIVATE_WEBHOOKS",
	} {
		require.NotEmpty(t, first.env[name], name)
	}
	for path, want := range map[string]os.FileMode{envFile: 0o600, dir: 0o700, private: 0o700} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), path)
	}
	for path, want := range map[string]string{"/": "<html", "/api/v1/namespaces/sekali": `"2592000s"`} {
		status, page := first.call(t, http.MethodGet, first.env["TEMPORAL_UI_URL"]+path, "", "")
		require.Equal(t, http.StatusOK, status)
		require.Contains(t, page, want)
	}
	payment := first.pay(t, "before")

	refusal, err := upCommand(t, dir).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "already running")
	require.FileExists(t, envFile)

	first.end(t, syscall.SIGKILL)

	second := up(t, dir)
	require.Equal(t, first.env, second.env)
	require.Equal(t, payment, second.pay(t, "before"), "the stored answer is replayed")
	second.pay(t, "after")

	second.end(t, syscall.SIGTERM)
	require.True(t, second.cmd.ProcessState.Success())
	require.NoFileExists(t, envFile)
}

package devstack

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

const namespace = "sekali"

// startTemporal runs cmd/sekali-temporal, which holds the server and its UI.
func (s *Stack) startTemporal(ctx context.Context) error {
	args := []string{
		"--namespace", s.Namespace,
		"--frontend-port", strconv.Itoa(s.state.Ports.Temporal),
		"--ui-port", strconv.Itoa(s.state.Ports.UI),
		"--postgres-port", strconv.Itoa(s.state.Ports.Postgres),
		"--user", postgresRole,
		"--database", temporalDatabase,
		"--visibility-database", visibilityDatabase,
	}
	for _, flag := range []string{"--history-port", "--matching-port", "--worker-port"} {
		port, err := s.claims.claimFree()
		if err != nil {
			return err
		}
		args = append(args, flag, strconv.Itoa(port))
	}
	// The server allocates heavily; collecting less often trades memory for throughput.
	env := append(os.Environ(), "GOGC="+cmp.Or(os.Getenv("GOGC"), "400"), "SEKALI_TEMPORAL_DB_PASSWORD="+s.state.PostgresPassword)
	s.Temporal = &Process{
		Name:    "temporal",
		LogPath: s.logPath("temporal"),
		launch: func(_ context.Context, log *os.File) (*child, error) {
			cmd := exec.Command(s.binary(temporalBinary), args...)
			cmd.Env = env
			return logTo(log, cmd, syscall.SIGKILL)
		},
		// The process opens the UI last, once the namespace is usable.
		ready:      answersOK(s.UIURL + "/healthz"),
		stopSignal: syscall.SIGTERM,
	}
	s.onStop(s.Temporal.retire)
	return s.Temporal.Start(ctx)
}

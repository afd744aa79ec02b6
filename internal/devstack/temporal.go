package devstack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// TemporalCommand is the hidden sub-command of sekali-dev that runs Temporal
// and its UI. A process of its own can be killed by a fault test, and spares
// every importer of this package from linking the server.
const TemporalCommand = "temporal-server"

const (
	namespace = "sekali"
	// temporalConfigVariable carries the configuration, since an argument would show the password to every user.
	temporalConfigVariable = "SEKALI_DEV_TEMPORAL_CONFIG"
)

// TemporalConfig is what the stack tells its Temporal process.
type TemporalConfig struct {
	Namespace string

	FrontendPort, HistoryPort, MatchingPort, WorkerPort, UIPort int

	PostgresPort                 int
	User, Password               string
	Database, VisibilityDatabase string
}

// InheritedTemporalConfig reads the configuration that the stack gave this process.
func InheritedTemporalConfig() (TemporalConfig, error) {
	var config TemporalConfig
	if err := json.Unmarshal([]byte(os.Getenv(temporalConfigVariable)), &config); err != nil {
		return config, fmt.Errorf("%s is started by `sekali-dev up`, which sets %s: %w", TemporalCommand, temporalConfigVariable, err)
	}
	return config, nil
}

func (s *Stack) startTemporal(ctx context.Context) error {
	config := TemporalConfig{
		Namespace:          s.Namespace,
		FrontendPort:       s.state.Ports.Temporal,
		UIPort:             s.state.Ports.UI,
		PostgresPort:       s.state.Ports.Postgres,
		User:               postgresRole,
		Password:           s.state.PostgresPassword,
		Database:           temporalDatabase,
		VisibilityDatabase: visibilityDatabase,
	}
	for _, port := range []*int{&config.HistoryPort, &config.MatchingPort, &config.WorkerPort} {
		var err error
		if *port, err = s.claims.claimFree(); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(config)
	if err != nil {
		return err
	}
	// The server allocates heavily; collecting less often trades memory for throughput.
	env := append(os.Environ(), "GOGC="+cmp.Or(os.Getenv("GOGC"), "400"), temporalConfigVariable+"="+string(encoded))
	s.Temporal = &Process{
		Name:    "temporal",
		LogPath: s.logPath("temporal"),
		launch: func(_ context.Context, log *os.File) (*child, error) {
			cmd := exec.Command(s.binary(devBinary), TemporalCommand)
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

package config_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/config"
)

const (
	databaseURL = "postgres://sekali:hunter2@localhost/sekali"
	masterKey   = "the master key"
)

// load reads the required settings and the given pairs, and no others.
func load(t *testing.T, pairs ...string) (config.Config, error) {
	for _, line := range os.Environ() {
		if name, _, _ := strings.Cut(line, "="); strings.HasPrefix(name, "SEKALI_") || strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("SEKALI_DATABASE_URL", databaseURL)
	t.Setenv("SEKALI_MASTER_KEY", masterKey)
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv(pairs[i], pairs[i+1])
	}
	return config.Load()
}

func TestDefaults(t *testing.T) {
	loaded, err := load(t, "SEKALI_GATEWAY_TIMEOUT", "")
	require.NoError(t, err)
	require.Equal(t, config.Config{
		DatabaseURL: databaseURL, MasterKey: masterKey, TemporalAddress: "127.0.0.1:7233", TemporalNamespace: "default",
		GatewayTimeout: 30 * time.Second, ResponseRetention: 720 * time.Hour, LogLevel: slog.LevelInfo,
		ConsoleListen: "127.0.0.1:8081", OTLPProtocol: "http/protobuf", RateLimit: 20000,
	}, loaded)
}

func TestSettingsAtTheirLimitsAreAccepted(t *testing.T) {
	loaded, err := load(t, "SEKALI_GATEWAY_TIMEOUT", "2m", "SEKALI_SWEEP_INTERVAL", "1s",
		"SEKALI_LOG_LEVEL", "DEBUG", "SEKALI_PUBLIC_URL", "https://pay.example:8443/sekali/")
	require.NoError(t, err)
	require.Equal(t, 2*time.Minute, loaded.GatewayTimeout)
	require.Equal(t, time.Second, loaded.SweepInterval)
	require.Equal(t, slog.LevelDebug, loaded.LogLevel)
}

func TestABadSettingIsNamed(t *testing.T) {
	for name, values := range map[string][]string{
		"SEKALI_DATABASE_URL":         {""},
		"SEKALI_MASTER_KEY":           {""},
		"SEKALI_GATEWAY_TIMEOUT":      {"30", "0s", "-1s", "121s"},
		"SEKALI_SWEEP_INTERVAL":       {"often", "999ms", "-1s"},
		"SEKALI_RESPONSE_RETENTION":   {"30d", "0s"},
		"SEKALI_LOG_LEVEL":            {"loud"},
		"SEKALI_METRICS_LISTEN":       {"9464", "true", "http://localhost:9464"},
		"SEKALI_CONSOLE_LISTEN":       {"localhost"},
		"SEKALI_CONSOLE_PASSWORD":     {"hunter2"},
		"SEKALI_TEMPORAL_UI_URL":      {"localhost:8233", "javascript:alert(1)"},
		"OTEL_EXPORTER_OTLP_ENDPOINT": {"collector:4317"},
		"OTEL_EXPORTER_OTLP_PROTOCOL": {"http/json"},
		"SEKALI_PUBLIC_URL": {
			"pay.example", "ftp://pay.example", "https://", "https://pay example", "https://:8443",
			"https://pay.example?a=b", "https://pay.example/?", "https://pay.example/#top",
		},
	} {
		for _, value := range values {
			t.Run(name+"="+value, func(t *testing.T) {
				_, err := load(t, name, value)
				require.ErrorContains(t, err, name)
				require.NotContains(t, err.Error(), "hunter2")
				require.NotContains(t, err.Error(), masterKey)
			})
		}
	}
}

package app

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/sekali/sekali/internal/config"
)

// temporalOptions says how to reach Temporal. Any of the TLS settings, or an API key, turns TLS on.
func temporalOptions(cfg config.Config) (client.Options, error) {
	options := client.Options{HostPort: cfg.TemporalAddress, Namespace: cfg.TemporalNamespace, Logger: log.NewStructuredLogger(slog.Default())}
	// The messages hold only IDs and outcomes, so compressing them costs more than it saves.
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	settings := cfg.TemporalSecurity
	if settings == (config.TemporalSecurity{}) {
		return options, nil
	}
	security := &tls.Config{ServerName: settings.ServerName, MinVersion: tls.VersionTLS12}
	options.ConnectionOptions.TLS = security
	if settings.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(settings.APIKey)
	}
	if settings.CAFile != "" {
		pem, err := os.ReadFile(settings.CAFile)
		if security.RootCAs = x509.NewCertPool(); err == nil && !security.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("the file holds no PEM certificate")
		}
		if err != nil {
			return options, fmt.Errorf("SEKALI_TEMPORAL_TLS_CA: %w", err)
		}
	}
	if settings.CertFile != "" || settings.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return options, fmt.Errorf("SEKALI_TEMPORAL_TLS_CERT and SEKALI_TEMPORAL_TLS_KEY: %w", err)
		}
		security.Certificates = []tls.Certificate{certificate}
	}
	return options, nil
}

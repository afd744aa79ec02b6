package telemetry

import (
	"context"
	"log/slog"
)

// WarnOnError logs the error of background work, unless the process is stopping. It reports whether there was an error.
func WarnOnError(ctx context.Context, message string, err error, attributes ...any) bool {
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, message, append(attributes, "error", err)...)
	}
	return err != nil
}

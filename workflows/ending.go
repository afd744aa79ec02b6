package workflows

import "go.temporal.io/sdk/workflow"

// Ending does nothing. Its existence says that an operation was about to end
// unpaid with no trace at its gateway, as when a PayPal order is canceled. It is
// started before that commit, so Temporal knows of the end even if a restore loses it.
func Ending(workflow.Context) error { return nil }

package workflows

import "go.temporal.io/sdk/workflow"

// Ending does nothing. It is started just before an operation ends unpaid in a way that its gateway has no record of, as
// when a PayPal order is canceled. If a database restore loses that end, this workflow still shows it.
func Ending(workflow.Context) error { return nil }

package app

import (
	"os"

	"go.temporal.io/sdk/worker"
)

// workflowsCached bounds memory however many payments are pending. One that has
// been pushed out is replayed from its short history when it next wakes.
const workflowsCached = 1500

// heapFloor is never touched, so it takes no memory. It makes the collector
// count 48 MB as live, which stops a small heap from being collected dozens of
// times a second, and unlike a higher GOGC it does not multiply a large one.
var heapFloor []byte

// TuneRuntime suits the workflow cache and, unless GOGC is set, the garbage
// collector to a long-running process. Call it before any worker starts.
func TuneRuntime() {
	worker.SetStickyWorkflowCacheSize(workflowsCached)
	if os.Getenv("GOGC") == "" && heapFloor == nil {
		heapFloor = make([]byte, 48<<20)
	}
}

package app

import (
	"os"

	"go.temporal.io/sdk/worker"
)

// workflowsCached limits memory, however many payments are pending. A workflow that has
// left the cache is replayed from its short history when it wakes.
const workflowsCached = 1500

// heapFloor is never written, so it takes no real memory. The garbage collector counts its 48 MB as live, and so does not collect
// a small heap dozens of times a second. A higher GOGC would do that too, but would multiply a large heap.
var heapFloor []byte

// TuneRuntime sizes the workflow cache, and tunes the garbage collector unless GOGC is set. Call it before any worker starts.
func TuneRuntime() {
	worker.SetStickyWorkflowCacheSize(workflowsCached)
	if os.Getenv("GOGC") == "" && heapFloor == nil {
		heapFloor = make([]byte, 48<<20)
	}
}

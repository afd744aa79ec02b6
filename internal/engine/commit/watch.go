package commit

import (
	"sync"

	"github.com/sekali/sekali/internal/operation"
)

// Change is a new status that this process has just committed.
type Change struct {
	// Answered says that Object is the stored answer.
	Answered bool
	Status   operation.Status
	Object   []byte
}

// Watch delivers the next change that this process commits to an operation. The
// caller must poll for changes that other processes commit.
func (c *Committer) Watch(id operation.ID) (change <-chan Change, stop func()) {
	return c.watchers.add(id)
}

type watchers struct {
	mu   sync.Mutex
	byID map[operation.ID]map[chan Change]struct{}
}

func (w *watchers) add(id operation.ID) (<-chan Change, func()) {
	change := make(chan Change, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[operation.ID]map[chan Change]struct{}{}
	}
	if w.byID[id] == nil {
		w.byID[id] = map[chan Change]struct{}{}
	}
	w.byID[id][change] = struct{}{}
	return change, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byID[id], change)
		if len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

func (w *watchers) notify(id operation.ID, change Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for watcher := range w.byID[id] {
		select {
		case watcher <- change:
		default:
		}
	}
}

package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
)

// ScriptedFault is a fault that was added, with its defaults filled in.
type ScriptedFault struct {
	ID int `json:"id"`
	Fault
	// Applied counts the times that the fault took effect.
	Applied int `json:"applied"`
}

type script struct {
	ScriptedFault
	firstUse time.Time
	removed  bool
	released chan struct{}
	release  func()
}

func (s *script) spent(now time.Time) bool {
	timedOut := s.For > 0 && s.Applied > 0 && now.Sub(s.firstUse) >= s.For
	return s.removed || timedOut || s.Applied == s.Times
}

// occasion is a moment at which a fault may apply.
type occasion struct {
	slot                          slot
	provider, merchant, reference string
	call                          Call
	state                         State
	// refunds are references of refunds, which match as well as reference does.
	refunds []string
}

func occasionOf(s slot, t Transaction) occasion {
	refund, _ := t.FindRefund(t.Change.RefundID)
	return occasion{
		slot: s, provider: t.Provider, merchant: t.Merchant, reference: t.Reference, state: t.State,
		refunds: []string{refund.Key},
	}
}

func (s *script) suits(o occasion) bool {
	return (s.Provider == "" || s.Provider == o.provider) && (s.State == "" || s.State == o.state)
}

// queue separates faults by slot and call, so that a look-up never walks past
// faults that are waiting for something else.
type queue struct {
	slot slot
	call Call
}

func queueOf(s slot, call Call) queue {
	if s != slotRequest {
		call = "" // Every other slot has one occasion.
	}
	return queue{slot: s, call: call}
}

type faultSet struct {
	all     journal[*script]
	waiting map[queue]*radix[*script]
}

// takeFault uses up the oldest fault that suits the occasion, if any.
func (e *Engine) takeFault(o occasion) *script {
	if len(e.faults.waiting) == 0 {
		return nil
	}
	now := e.now(nil)
	var oldest *script
	consider := func(node *radix[*script]) {
		for len(node.values) > 0 && node.values[0].spent(now) {
			node.values = node.values[1:]
		}
		i := slices.IndexFunc(node.values, func(s *script) bool { return s.suits(o) && !s.spent(now) })
		if i >= 0 && (oldest == nil || node.values[i].ID < oldest.ID) {
			oldest = node.values[i]
		}
	}
	for _, call := range []Call{o.call, CallAny} {
		tree := e.faults.waiting[queueOf(o.slot, call)]
		for _, reference := range append([]string{o.reference}, o.refunds...) {
			tree.along(scopedKey(o.merchant, reference), consider)
			tree.along(scopedKey("", reference), consider)
		}
	}
	if oldest != nil {
		if oldest.Applied++; oldest.Applied == 1 {
			oldest.firstUse = now
		}
	}
	return oldest
}

// AddFault scripts a fault and returns its ID. Where several faults suit one
// request or callback, they apply one after another in the order added.
func (e *Engine) AddFault(f Fault) (int, error) {
	f = f.withDefaults()
	if err := f.validate(); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if f.Provider != "" && e.providers[f.Provider] == nil {
		return 0, fmt.Errorf("%w: provider %q is not simulated", ErrInvalid, f.Provider)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &script{
		ID: len(e.faults.all.entries) + 1, Fault: f,
		released: make(chan struct{}),
	}
	s.release = sync.OnceFunc(func() { close(s.released) })
	e.faults.all.add(f.Merchant, f.Reference, s)
	if e.faults.waiting == nil {
		e.faults.waiting = map[queue]*radix[*script]{}
	}
	q := queueOf(kinds[f.Kind].slot, f.Call)
	e.faults.waiting[q] = cmp.Or(e.faults.waiting[q], &radix[*script]{})
	e.faults.waiting[q].add(scopedKey(f.Merchant, f.Reference), s)
	return s.ID, nil
}

// Faults lists the faults added for a merchant and reference, spent or not.
func (e *Engine) Faults(f Filter) []ScriptedFault {
	e.mu.Lock()
	defer e.mu.Unlock()
	return convert(e.faults.all.find(f), func(s *script) ScriptedFault { return s.ScriptedFault })
}

// ClearFaults ends the faults that Faults lists for the filter. Requests and
// callbacks that they already delay stay delayed.
func (e *Engine) ClearFaults(f Filter) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.faults.all.find(f) {
		s.removed = true
	}
}

// RemoveFault ends one fault, as ClearFaults does.
func (e *Engine) RemoveFault(id int) error {
	return e.withScript(id, func(s *script) { s.removed = true })
}

// Release ends a fault's delays, present and future. With a long Delay it lets
// a test choose the moment at which a late request or callback lands.
func (e *Engine) Release(id int) error {
	return e.withScript(id, func(s *script) { s.release() })
}

func (e *Engine) withScript(id int, change func(*script)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if id < 1 || id > len(e.faults.all.entries) {
		return fmt.Errorf("%w: fault %d", ErrNotFound, id)
	}
	change(e.faults.all.entries[id-1])
	return nil
}

// Package stack saves the processor time that a new goroutine spends on growing its stack.
package stack

// Grow gives the calling goroutine a stack that is large enough for a call to PostgreSQL, Temporal or a gateway. Call it while the
// stack is still shallow. Otherwise Go doubles the stack several times, and each time it must adjust every frame.
//
//go:noinline
func Grow() {
	var room [16 << 10]byte
	keep(room[:])
}

// keep stops the compiler from removing its argument.
//
//go:noinline
func keep([]byte) {}

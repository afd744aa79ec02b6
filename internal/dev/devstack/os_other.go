//go:build !linux

package devstack

import (
	"syscall"
	"time"
)

// signalWhenOrphaned does nothing: only Linux can signal a child when its parent dies.
func signalWhenOrphaned(*syscall.SysProcAttr, syscall.Signal) {}

// inheritedDir is the plain path: only Linux resolves a path through a descriptor.
func inheritedDir(path string) string { return path }

// cpuClock is zero: the benchmark reads processor time only on Linux.
func cpuClock(int) time.Duration { return 0 }

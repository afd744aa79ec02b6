package devstack

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func signalWhenOrphaned(attr *syscall.SysProcAttr, sig syscall.Signal) { attr.Pdeathsig = sig }

// inheritedDir names a folder that a child holds open as its first extra file.
// Going through the descriptor skips the permission checks on the folders
// above it, which another user may not be allowed to enter.
func inheritedDir(string) string { return "/proc/self/fd/3" }

// cpuClock reads a process's processor time. /proc rounds it to 10 ms, which is too coarse for a sum over PostgreSQL's many processes.
func cpuClock(pid int) time.Duration {
	const wholeProcess = 2 // This is the ID that clock_getcpuclockid(3) builds.
	var now unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|wholeProcess), &now) != nil {
		return 0
	}
	return time.Duration(now.Nano())
}

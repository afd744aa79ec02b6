package devstack

import "syscall"

func signalWhenOrphaned(attr *syscall.SysProcAttr, sig syscall.Signal) { attr.Pdeathsig = sig }

// inheritedDir names a folder that a child holds open as its first extra file.
// Going through the descriptor skips the permission checks on the folders
// above it, which another user may not be allowed to enter.
func inheritedDir(string) string { return "/proc/self/fd/3" }

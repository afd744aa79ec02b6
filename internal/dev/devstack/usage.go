package devstack

import (
	"context"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

// Usage is what a stack has written so far.
type Usage struct {
	// Commits counts transactions that wrote, Sekali's and Temporal's together.
	Commits int64
	// Bytes is the size of Sekali's database, and TemporalBytes of the others.
	Bytes, TemporalBytes int64
}

// Usage measures the stack.
func (s *Stack) Usage(ctx context.Context) (Usage, error) {
	var usage Usage
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return usage, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `
		SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint, pg_database_size(current_database()),
			(SELECT sum(pg_database_size(oid)) FROM pg_database WHERE datname <> current_database())::bigint`,
	).Scan(&usage.Commits, &usage.Bytes, &usage.TemporalBytes)
	return usage, err
}

// CPU is the processor time of the process and its children. It is zero except on Linux.
func (p *Process) CPU() time.Duration {
	const tick = 10 * time.Millisecond
	pid := p.PID()
	procs, _ := procfs.AllProcs()
	var total time.Duration
	for _, proc := range procs {
		if stat, err := proc.Stat(); err == nil && (stat.PID == pid || stat.PPID == pid) {
			total += cpuClock(stat.PID) + time.Duration(stat.CUTime+stat.CSTime)*tick
		}
	}
	return total
}

// CPUAlone is like CPU for a process that has no children, and costs far less to read.
func (p *Process) CPUAlone() time.Duration { return cpuClock(p.PID()) }

// OwnCPU is the processor time of the calling process, which holds the simulator.
func OwnCPU() time.Duration { return cpuClock(os.Getpid()) }

// Memory is the most bytes that the process has had resident.
func (p *Process) Memory() uint64 {
	proc, _ := procfs.NewProc(p.PID())
	status, _ := proc.NewStatus()
	return status.VmHWM
}

// ServeDev starts a server that is a sub-command of sekali-dev and takes
// --listen, with the settings of a sekali process.
func (s *Stack) ServeDev(ctx context.Context, command string, extraEnv ...string) (*Process, error) {
	port, err := s.claims.claimFree()
	if err != nil {
		return nil, err
	}
	return s.adoptServer(ctx, s.process(devBinary, extraEnv, []string{command, "--listen", Address(port)}), port)
}

// FreeAddress is a loopback address that nothing in the stack will take.
func (s *Stack) FreeAddress() (string, error) {
	port, err := s.claims.claimFree()
	return Address(port), err
}

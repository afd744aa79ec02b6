package devstack

import (
	"context"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

// Usage is what a stack has used so far.
type Usage struct {
	// CPU time is zero where there is no /proc.
	PostgresCPU, TemporalCPU, OwnCPU time.Duration
	// Commits counts transactions that wrote, Sekali's and Temporal's together.
	Commits int64
	// Bytes is the size of Sekali's database, and TemporalBytes of the others.
	Bytes, TemporalBytes int64
}

// Usage measures the stack. Own is the calling process, which holds the simulator.
func (s *Stack) Usage(ctx context.Context) (Usage, error) {
	usage := Usage{PostgresCPU: s.Postgres.CPU(), TemporalCPU: s.Temporal.CPU(), OwnCPU: cpuOf(os.Getpid(), false)}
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

// CPU is the processor time of the process and its children.
func (p *Process) CPU() time.Duration { return cpuOf(p.PID(), true) }

// Memory is the most bytes that the process has had resident.
func (p *Process) Memory() uint64 {
	proc, _ := procfs.NewProc(p.PID())
	status, _ := proc.NewStatus()
	return status.VmHWM
}

func cpuOf(pid int, withChildren bool) time.Duration {
	const tick = 10 * time.Millisecond
	procs, _ := procfs.AllProcs()
	var total time.Duration
	for _, proc := range procs {
		stat, err := proc.Stat()
		if err != nil || stat.PID != pid && (!withChildren || stat.PPID != pid) {
			continue
		}
		total += time.Duration(stat.UTime+stat.STime) * tick
		if withChildren {
			total += time.Duration(stat.CUTime+stat.CSTime) * tick
		}
	}
	return total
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

// Command sekali-temporal runs the development stack's Temporal server and its
// UI. `sekali-dev` starts it.
//
// It is a module of its own, because the server compiles only with older
// versions of libraries that Sekali also uses. It must not import Sekali's module.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
)

const (
	loopback = "127.0.0.1"
	// passwordVariable is not a flag, because every user of a machine can read a process's arguments.
	passwordVariable = "SEKALI_TEMPORAL_DB_PASSWORD"
)

// settings is what the stack tells this process.
type settings struct {
	Namespace string

	FrontendPort, HistoryPort, MatchingPort, WorkerPort, UIPort int

	PostgresPort                 int
	User, Password               string
	Database, VisibilityDatabase string
}

func main() {
	cfg := settings{Password: os.Getenv(passwordVariable)}
	flag.StringVar(&cfg.Namespace, "namespace", "", "namespace to create")
	flag.IntVar(&cfg.FrontendPort, "frontend-port", 0, "port for clients and workers")
	flag.IntVar(&cfg.HistoryPort, "history-port", 0, "port of the internal history service")
	flag.IntVar(&cfg.MatchingPort, "matching-port", 0, "port of the internal matching service")
	flag.IntVar(&cfg.WorkerPort, "worker-port", 0, "port of the internal worker service")
	flag.IntVar(&cfg.UIPort, "ui-port", 0, "port of Temporal UI")
	flag.IntVar(&cfg.PostgresPort, "postgres-port", 0, "port of PostgreSQL")
	flag.StringVar(&cfg.User, "user", "", "PostgreSQL user, whose password is in "+passwordVariable)
	flag.StringVar(&cfg.Database, "database", "", "database for workflows")
	flag.StringVar(&cfg.VisibilityDatabase, "visibility-database", "", "database for searches")
	flag.Parse()
	if cfg.Password == "" {
		fmt.Fprintln(os.Stderr, "sekali-temporal is a part of the development stack: run `sekali-dev up`")
		os.Exit(2)
	}
	if err := serve(context.Background(), cfg); err != nil {
		fmt.Fprintln(os.Stderr, "sekali-temporal:", err)
		os.Exit(1)
	}
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

package devstack

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// What a stack keeps in its folder.
const (
	envFile       = "env"
	stateFile     = "stack.json"
	simulatorFile = "simulator.json"
	postgresDir   = "postgres"
	logDir        = "logs"
)

// state is what must be the same after a restart.
type state struct {
	MasterKey        string `json:"master_key"`
	PostgresPassword string `json:"postgres_password"`
	ConsolePassword  string `json:"console_password"`
	Ports            ports  `json:"ports"`
	Demo             Tenant `json:"demo_tenant"`
}

// loadState reads the state of the stack in dir, or makes that of a new one.
func loadState(dir string) (state, error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, postgresDir, dataDir)); err == nil {
			return state{}, fmt.Errorf("%s is missing, and the data beside it cannot be read without its keys: restore it, or use an empty folder", path)
		}
		key := make([]byte, 32)
		rand.Read(key)
		return state{MasterKey: base64.StdEncoding.EncodeToString(key), PostgresPassword: rand.Text()}, nil
	}
	if err != nil {
		return state{}, err
	}
	var st state
	if err := json.Unmarshal(data, &st); err != nil {
		return state{}, fmt.Errorf("read %s: %w", path, err)
	}
	return st, nil
}

func (st state) save(dir string) error {
	data, err := json.MarshalIndent(st, "", "  ")
	if err != nil {
		return err
	}
	return writeAtomically(filepath.Join(dir, stateFile), append(data, '\n'))
}

// writeAtomically replaces path with a private file that no reader sees half written.
func writeAtomically(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

var errLocked = errors.New("locked by another process")

// lockDir locks a folder until every copy of the returned descriptor is
// closed. The kernel does that however a process ends, so no lock goes stale.
func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		dir.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return dir, nil
}

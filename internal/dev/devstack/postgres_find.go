package devstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	oldestMajor     = 14
	downloadedMajor = 17
	downloadTimeout = 10 * time.Minute
	// rootCacheDir holds root's download, since the user that PostgreSQL runs
	// as cannot enter root's home.
	rootCacheDir = "/var/cache/sekali-dev"
)

var downloadable = map[int]embeddedpostgres.PostgresVersion{
	15: embeddedpostgres.V15,
	16: embeddedpostgres.V16,
	17: embeddedpostgres.V17,
	18: embeddedpostgres.V18,
}

// packagedBinDirs are where packages put the server, which is seldom on PATH.
var packagedBinDirs = []string{
	"/usr/lib/postgresql/*/bin",                          // Debian, Ubuntu
	"/usr/pgsql-*/bin",                                   // Red Hat
	"/usr/libexec/postgresql*",                           // Alpine
	"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew, Apple silicon
	"/usr/local/opt/postgresql*/bin",                     // Homebrew, Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew, Linux
	"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
}

// installation is a folder with initdb and postgres in it.
type installation struct {
	binDir string
	major  int
	// release gives up the lease on a download.
	release func() error
}

// postgresFinder looks for a PostgreSQL that its user can run.
type postgresFinder struct {
	// places are glob patterns of folders, best first.
	places   []string
	download embeddedpostgres.DownloadProvider
	// user is who runs the server, or nil for the current user.
	user *syscall.Credential
}

func newPostgresFinder(ctx context.Context, user *syscall.Credential) postgresFinder {
	finder := postgresFinder{user: user}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// initdb looks for its files beside its real location, not beside a link to it.
		if initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb")); err == nil && filepath.IsAbs(initdb) {
			finder.places = append(finder.places, filepath.Dir(initdb))
		}
	}
	if dir, err := output(exec.CommandContext(ctx, "pg_config", "--bindir")); err == nil {
		finder.places = append(finder.places, strings.TrimSpace(string(dir)))
	}
	finder.places = append(finder.places, packagedBinDirs...)
	if user != nil {
		finder.download.CacheDir = rootCacheDir
	}
	return finder
}

// find returns PostgreSQL of the given major version, which is that of
// existing data. With a major of zero, any supported one will do.
func (f postgresFinder) find(ctx context.Context, major int) (installation, error) {
	var passedOver []string
	for _, pattern := range f.places {
		dirs, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
		slices.Reverse(dirs)              // Newest first.
		for _, dir := range dirs {
			found, err := f.inspect(ctx, dir)
			switch {
			case errors.Is(err, errNoServer):
			case err != nil:
				passedOver = append(passedOver, fmt.Sprintf("\n  %s cannot be run: %v", dir, err))
			case found.major == major || major == 0 && found.major >= oldestMajor:
				return found, nil
			default:
				passedOver = append(passedOver, fmt.Sprintf("\n  %s is PostgreSQL %d", dir, found.major))
			}
		}
	}
	found, err := f.fetch(ctx, cmp.Or(major, downloadedMajor))
	if err != nil {
		slices.Sort(passedOver)
		return installation{}, missingPostgres(major, slices.Compact(passedOver), err)
	}
	return found, nil
}

func missingPostgres(major int, passedOver []string, downloadErr error) error {
	need, aptPackage := fmt.Sprintf("PostgreSQL %d or later", oldestMajor), "postgresql"
	if major != 0 {
		need = fmt.Sprintf("PostgreSQL %d, which wrote its data", major)
		aptPackage = fmt.Sprintf("postgresql-%d", major)
	}
	return fmt.Errorf(`the stack needs %s, and none is installed.%s
The download failed: %w
Install it and run this again:
  Debian, Ubuntu  sudo apt-get install %s
  macOS           brew install postgresql@%d
  elsewhere       put the folder with initdb and postgres on PATH`,
		need, strings.Join(passedOver, ""), downloadErr, aptPackage, cmp.Or(major, downloadedMajor))
}

var (
	errNoServer    = errors.New("no initdb and postgres")
	versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
)

func (f postgresFinder) inspect(ctx context.Context, binDir string) (installation, error) {
	for _, name := range []string{"initdb", "postgres"} {
		if _, err := os.Stat(filepath.Join(binDir, name)); err != nil {
			return installation{}, errNoServer
		}
	}
	out, err := output(asUser(f.user, exec.CommandContext(ctx, filepath.Join(binDir, "postgres"), "--version")))
	if err != nil {
		return installation{}, err
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return installation{}, fmt.Errorf("unknown version %q", out)
	}
	major, err := strconv.Atoi(string(match[1]))
	return installation{binDir: binDir, major: major, release: func() error { return nil }}, err
}

func (f postgresFinder) fetch(ctx context.Context, major int) (installation, error) {
	version, ok := downloadable[major]
	if !ok {
		return installation{}, fmt.Errorf("there is none of PostgreSQL %d", major)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	fetched, err := f.download.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return installation{}, err
	}
	if f.user != nil {
		// The library makes its cache and each entry private to whoever downloads.
		err = errors.Join(os.Chmod(f.download.CacheDir, 0o755), os.Chmod(filepath.Dir(fetched.Dir), 0o755))
	}
	found, inspectErr := f.inspect(ctx, filepath.Join(fetched.Dir, "bin"))
	if err := errors.Join(err, inspectErr); err != nil {
		return installation{}, errors.Join(err, fetched.Release())
	}
	found.release = fetched.Release
	return found, nil
}

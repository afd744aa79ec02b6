package devstack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/stretchr/testify/require"
)

// fakeInstallation makes root/name/bin, whose programs print a version as PostgreSQL's do.
func fakeInstallation(t *testing.T, root, name, version string) string {
	t.Helper()
	binDir := filepath.Join(root, name, "bin")
	require.NoError(t, os.MkdirAll(binDir, 0o755))
	for _, program := range []string{"initdb", "postgres"} {
		script := fmt.Sprintf("#!/bin/sh\necho '%s (PostgreSQL) %s'\n", program, version)
		require.NoError(t, os.WriteFile(filepath.Join(binDir, program), []byte(script), 0o755))
	}
	return binDir
}

func offlineFinder(t *testing.T, root string) postgresFinder {
	return postgresFinder{
		places:   []string{filepath.Join(root, "*", "bin")},
		download: embeddedpostgres.DownloadProvider{CacheDir: t.TempDir(), Offline: true},
	}
}

func TestFindTakesTheNewestPostgresUnlessDataNeedsAnother(t *testing.T) {
	root := t.TempDir()
	older := fakeInstallation(t, root, "15", "15.18 (Debian 15.18-0+deb12u1)")
	newer := fakeInstallation(t, root, "17", "17.2")
	fakeInstallation(t, root, "9.6", "9.6.24")
	clientOnly := fakeInstallation(t, root, "18", "18.1")
	require.NoError(t, os.Remove(filepath.Join(clientOnly, "postgres")))

	for dataMajor, want := range map[int]string{0: newer, 15: older} {
		found, err := offlineFinder(t, root).find(t.Context(), dataMajor)
		require.NoError(t, err)
		require.Equal(t, want, found.binDir)
	}
}

func TestFindPrefersPATHAndFollowsItsLinks(t *testing.T) {
	binDir, err := filepath.EvalSymlinks(fakeInstallation(t, t.TempDir(), "own", "16.4"))
	require.NoError(t, err)
	onPath := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(binDir, "initdb"), filepath.Join(onPath, "initdb")))
	t.Setenv("PATH", onPath)

	finder := newPostgresFinder(t.Context(), nil)
	finder.download = embeddedpostgres.DownloadProvider{CacheDir: t.TempDir(), Offline: true}
	found, err := finder.find(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, binDir, found.binDir)
}

func TestFindSaysWhatToInstallWhenTheDownloadFails(t *testing.T) {
	requested := make(chan string, 16)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requested <- r.URL.Path
		http.NotFound(w, r)
	}))
	defer mirror.Close()
	finder := postgresFinder{download: embeddedpostgres.DownloadProvider{CacheDir: t.TempDir(), BaseURL: mirror.URL}}

	_, err := finder.find(t.Context(), 0)
	require.ErrorContains(t, err, "needs PostgreSQL 14 or later")
	require.ErrorContains(t, err, "404")
	require.ErrorContains(t, err, "sudo apt-get install postgresql\n")
	require.ErrorContains(t, err, "brew install postgresql@17")
	require.NotEmpty(t, requested)
	require.Contains(t, <-requested, string(embeddedpostgres.V17))
}

func TestFindNamesTheVersionThatTheDataNeeds(t *testing.T) {
	root := t.TempDir()
	other := fakeInstallation(t, root, "17", "17.2")

	_, err := offlineFinder(t, root).find(t.Context(), 16)
	require.ErrorContains(t, err, "needs PostgreSQL 16, which wrote its data")
	require.ErrorContains(t, err, other+" is PostgreSQL 17")
	require.ErrorContains(t, err, "sudo apt-get install postgresql-16")
}

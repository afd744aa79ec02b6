package test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// backupPage runs the commands of docs/backup.md against a stack, in one folder.
type backupPage struct {
	t        *testing.T
	dir      string
	env      []string
	sections []string
}

func openBackupPage(t *testing.T, on *devstack.Stack) backupPage {
	text, err := os.ReadFile("../docs/backup.md")
	require.NoError(t, err)
	postgresBin, err := on.PostgresBinDir(t.Context())
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(postgresBin, "pg_dump")); err != nil {
		t.Skip("this PostgreSQL has no pg_dump")
	}
	address, err := url.Parse(on.DatabaseURL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	return backupPage{t: t, dir: t.TempDir(), sections: strings.Split(string(text), "\n## "), env: slices.Concat(os.Environ(), on.Environ(), []string{
		"PATH=" + binDir() + ":" + postgresBin + ":" + os.Getenv("PATH"),
		"PGHOST=" + address.Hostname(), "PGPORT=" + address.Port(), "PGUSER=" + address.User.Username(), "PGPASSWORD=" + password,
	})}
}

func (p backupPage) blocks(heading string) (blocks []string) {
	at := slices.IndexFunc(p.sections, func(section string) bool { return strings.HasPrefix(section, heading+"\n") })
	require.GreaterOrEqual(p.t, at, 0, heading)
	for _, block := range guideBlock.FindAllStringSubmatch(p.sections[at], -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

func (p backupPage) try(blocks ...string) (string, error) {
	shell := exec.CommandContext(p.t.Context(), "bash", "-ec", "BACKUP=$(echo backups/*)\n"+strings.Join(blocks, "\n"))
	shell.Dir, shell.Env = p.dir, p.env
	out, err := shell.CombinedOutput()
	return string(out), err
}

func (p backupPage) run(blocks ...string) string {
	p.t.Helper()
	out, err := p.try(blocks...)
	require.NoError(p.t, err, out)
	return out
}

func TestBackupPageRestoresWithoutRevivingAccessOrLosingACursor(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	s, page := shopOn(t, own), openBackupPage(t, own)
	command := func(args ...string) string { return mustRun(t, own, nil, args...) }
	addAccount := func() devstack.Tenant {
		added, err := own.AddAccount(t.Context(), s.Tenant, "midtrans", 9)
		require.NoError(t, err)
		return added
	}
	endpoint := func(key string) webhookEndpoint {
		return s.decode[webhookEndpoint](s.do(merchant.Request{Method: http.MethodPost, Path: endpointsPath, Key: key,
			Body: []byte(`{"url": "http://` + unusedAddress(t) + `/path-secret", "event_types": ["payout.*"]}`)}), http.StatusCreated)
	}
	key, err := merchant.Decode[issued](merchant.Response{Body: []byte(command("key", "create", "--tenant", s.ID, "--scopes", "read", "--json"))})
	require.NoError(t, err)
	disabled, rekeyed := addAccount(), addAccount()
	kept, deleted, rotated := endpoint("kept"), endpoint("deleted"), endpoint("rotated")
	pending := s.create(transfer("bca")).ID
	page.run(page.blocks("Backing up")...)

	// All of this is lost.
	command("key", "revoke", key.ID)
	command("gateway", "disable", disabled.AccountID)
	command("gateway", "set-credentials", rekeyed.AccountID, "--credentials-file", s.file(`{"server_key": "`+rekeyed.ServerKey+`"}`))
	require.Equal(t, http.StatusNoContent, s.do(merchant.Request{Method: http.MethodDelete, Path: deleted.path()}).Status)
	s.decode[webhookEndpoint](s.do(rotated.post("/rotate_secret", "rotate", `{"overlap_seconds": 0}`)), http.StatusOK)
	_, err = own.Simulator.Pay(simulator.Target{Reference: pending}, simulator.PayOptions{})
	require.NoError(t, err)
	s.send(refresh(pending), http.StatusOK)
	lost := s.send(cardPayment("lost"), http.StatusCreated).ID
	seen := s.list[merchant.Event]("/v1/events")
	require.Len(t, seen, 5)

	steps := page.blocks("Restoring")
	require.Len(t, steps, 4)
	out, err := page.try(steps[0])
	require.Error(t, err, "a process is still running")
	require.Contains(t, out, "is being accessed by other users")
	require.NoError(t, own.API.Stop())
	page.run(page.blocks("Saving the access list")...)
	page.run(steps[0])
	for _, notAList := range []string{"", "{}", command("key", "list", "--json")} {
		out, err := sekaliWith(t, own, nil, "access", "end", "--except", s.file(notAList))
		require.Error(t, err)
		assert.Contains(t, out, "nothing was ended")
	}
	ended := page.run(steps[1])
	for _, id := range []string{key.ID, disabled.AccountID, rekeyed.AccountID, deleted.ID, rotated.ID} {
		assert.Contains(t, ended, id)
	}
	assert.Equal(t, 1+5, strings.Count(ended, "\n"), ended)
	assert.NotContains(t, ended, "path-secret")
	s.eventually("Temporal has indexed the lost payment", func() bool { return strings.Contains(page.run(steps[2]), lost) })
	require.NoError(t, own.API.Start(t.Context()))
	s.refused(cardPayment("new"), http.StatusServiceUnavailable, "unavailable")
	page.run(steps[3])

	assert.Equal(t, http.StatusUnauthorized, s.withKey(key.APIKey).do(get("/v1/payments")).Status)
	for e, status := range map[*webhookEndpoint]string{&kept: "enabled", &deleted: "disabled", &rotated: "disabled"} {
		assert.Equal(t, status, s.decode[webhookEndpoint](s.do(get(e.path())), http.StatusOK).Status)
	}
	assert.Regexp(t, `^ID .*\n(key_.*\n|.*`+s.AccountID+`.*\n|`+kept.ID+`.*\n){3}$`, command("access", "list"))

	events := s.list[merchant.Event]("/v1/events")
	require.Len(t, events, 3, "the transfer was found to be paid")
	assert.Equal(t, seen[0], events[0])
	for _, old := range seen[1:] {
		assert.Equal(t, events[1:], s.list[merchant.Event]("/v1/events?cursor="+old.ID))
		assert.NotContains(t, []string{events[1].ID, events[2].ID}, old.ID)
		s.refused(kept.redeliver(old.ID), http.StatusNotFound, "not_found")
	}

	require.NoError(t, own.API.Stop())
	page.run(page.blocks("Rolling back a release")...)
	command("migrate")
	require.NoError(t, own.API.Start(t.Context()))
	assert.Equal(t, events, s.list[merchant.Event]("/v1/events"))

	command("access", "end", "--all")
	assert.JSONEq(t, `{"data": []}`, command("access", "list", "--json"))
}

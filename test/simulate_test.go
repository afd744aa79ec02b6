package test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimulatePrintsTheSameDigestInEveryProcess(t *testing.T) {
	t.Parallel()
	simulate := func(args ...string) ([]byte, error) {
		return exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali-dev"), append([]string{"simulate"}, args...)...).Output()
	}
	first, err := simulate("--seed", "7", "--operations", "300", "--json")
	require.NoError(t, err)
	again, err := simulate("--seed", "7", "--operations", "300", "--json")
	require.NoError(t, err)
	assert.Equal(t, string(first), string(again))

	var report struct {
		Operations int                        `json:"operations"`
		Faults     map[string]int             `json:"faults"`
		Books      map[string]json.RawMessage `json:"books"`
		Violations *int                       `json:"violations"`
		Digest     string                     `json:"digest"`
	}
	require.NoError(t, json.Unmarshal(first, &report))
	assert.GreaterOrEqual(t, report.Operations, 300)
	assert.Positive(t, report.Faults["crash"])
	for _, name := range []string{"entries", "dashboard_refunds", "disputes"} {
		assert.Regexp(t, `^[1-9]`, string(report.Books[name]), name)
	}
	assert.Equal(t, new(0), report.Violations)
	assert.Len(t, report.Digest, 64)

	story, err := simulate("--seed", "7", "--order", "1")
	require.NoError(t, err)
	assert.Contains(t, string(story), "Sekali accepts")
	_, err = simulate("--order", "1")
	assert.Error(t, err, "an order means nothing without its seed")
}

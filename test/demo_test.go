package test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemoShowsOneChargeInEachScenario(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali-dev"), "demo", "--json").Output()
	require.NoError(t, err)
	var report struct {
		Scenarios []struct {
			Name    string `json:"name"`
			Charges int    `json:"gateway_charges"`
		} `json:"scenarios"`
	}
	require.NoError(t, json.Unmarshal(out, &report))
	charges := map[string]int{}
	for _, scenario := range report.Scenarios {
		charges[scenario.Name] = scenario.Charges
	}
	assert.Equal(t, map[string]int{
		"lost_response": 1, "double_click_one_key": 1, "double_click_two_keys": 1, "repeated_callback": 1, "paid_after_expiry": 1,
		"lost_payout_reply": 1,
	}, charges)
}

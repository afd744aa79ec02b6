package chaos

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestSeedDecidesThePlan(t *testing.T) {
	planned := func(seed uint64) string { return fmt.Sprint(planOrders(seed, 300), planStrikes(seed, 300)) }
	first := planned(1)
	assert.Equal(t, first, planned(1))
	assert.NotEqual(t, first, planned(2))
}

func TestPlanUsesEverySimulatorFault(t *testing.T) {
	planned := map[simulator.FaultKind]bool{
		simulator.SilentExpiry:   true, // by the aftershock
		simulator.TransferStalls: true, // by a fate
	}
	for _, s := range planOrders(1, 300) {
		for _, fault := range s.paying.faults {
			planned[fault.Kind] = true
		}
	}
	for _, kind := range simulator.FaultKinds() {
		assert.True(t, planned[kind], "no order meets %s", kind)
	}
}

package operation_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

// These values are stored for ever, here and at gateways. If this test fails,
// a repeat of an old request would be charged again.
func TestDerivedNamesNeverChange(t *testing.T) {
	id := NewID(Charge, "ten_demo", "order-42")
	require.Equal(t, ID("pay_ls4tjpb7sr6ans4o6oplzfftjf"), id)
	require.Equal(t, "pay_ls4tjpb7sr6ans4o6oplzfftjf-2", id.Reference(2))
	require.Equal(t, "i2orqluudavg2luk7v7izj2sa5", id.GatewayKey(1, "charge"))
	require.Equal(t, "ddlrs2ao6ekkdjjvxgrom643ng", id.GatewayKey(2, "charge"))
	require.Equal(t, "oelqbnrlrwahjkkxtmxkkobebk", id.GatewayKey(1, "capture"))
}

func TestTenantAndKeyCannotRunTogether(t *testing.T) {
	require.Equal(t, ID("pay_paqi6k2qts2l2ogjn2kocjvrzu"), NewID(Charge, "a-b", "c"))
	require.Equal(t, ID("pay_leahisctmmlvg7v6l6ma445v64"), NewID(Charge, "a", "b-c"))
	require.NotEqual(t, NewID(Charge, "ab", "c"), NewID(Charge, "a", "bc"))
}

func TestOnlyAReferenceOfOurFormNamesAnOperation(t *testing.T) {
	const id = "pay_ls4tjpb7sr6ans4o6oplzfftjf"
	named, ours := FromReference(id + "-12")
	require.True(t, ours && named.Valid())
	require.Equal(t, ID(id), named)
	for _, reference := range []string{"", id, id + "-", id + "-0", id + "-01", id + "-1000", id + "-1\n", " " + id + "-1", id + "a-1", "INV-1"} {
		_, ours := FromReference(reference)
		require.False(t, ours, "%q", reference)
	}
}

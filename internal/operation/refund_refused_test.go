package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

func TestARefusalWithoutAReferenceMakesNoOutsideRefund(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	ours := r.start(Refund, all, longKeyed)
	ours.send(lost)
	r.hearRefunds(unreferenced(txn("r1", Failed)))
	r.wait(time.Minute)
	require.NoError(t, ours.resolve(Failed))
	r.matchRefunds()
	require.Len(t, r.refunds, 1)
	require.Empty(t, r.UnmatchedRefunds)
}

package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

func TestAnOperatorRecordsThatAMidtransChargebackWasWon(t *testing.T) {
	s := parallelShop(t)
	receiver := s.receiver(http.StatusOK, "dispute.*", "dispute.won")
	paid := s.await(s.submit(savedCard()), "succeeded").ID
	dispute := s.seenDispute(paid, 0)
	listed := func(flags ...string) []merchant.Dispute {
		return s.printed[merchant.Page[merchant.Dispute]](append([]string{"dispute", "list", "--tenant", s.ID}, flags...)...).Data
	}
	assert.Empty(t, listed())
	require.Equal(t, []merchant.Dispute{dispute}, listed("--status", "lost"))
	deciding := func(id, outcome string) []string {
		return []string{"dispute", "resolve", id, "--outcome", outcome, "--operator", "Sari", "--reason", "the bank's letter"}
	}
	s.commandFails("must be one of", "dispute", "list", "--status", "closed")
	s.commandFails("must be won or lost", deciding(dispute.ID, "succeeded")...)
	s.commandFails("there is no dispute", deciding(paid, "won")...)

	assert.Equal(t, "won", s.printed[merchant.Dispute](deciding(dispute.ID, "Won")...).Status)
	s.commandFails("is won already", deciding(dispute.ID, "won")...)
	// Midtrans still shows the chargeback, and reading that again does not undo the decision.
	payment := s.send(refresh(paid), http.StatusOK)
	assert.Equal(t, []string{"0", ""}, []string{payment.AmountDisputed, payment.Review.Reason})
	assert.ElementsMatch(t, []string{"charge 150000", "dispute -150000", "dispute 150000"}, s.listedEntries("payment_id="+paid))
	assert.Contains(t, s.timeline(paid).String(), "Sari resolved dispute "+dispute.ID+" as won: the bank's letter")

	var delivered []string
	for n := range 3 {
		event := s.decode[merchant.Event](merchant.Response{Status: http.StatusOK, Body: receiver.await(n + 1).body}, http.StatusOK)
		delivered = append(delivered, event.Type+" "+event.Data.ID)
	}
	assert.ElementsMatch(t, []string{"dispute.opened " + dispute.ID, "dispute.lost " + dispute.ID, "dispute.won " + dispute.ID}, delivered)
}

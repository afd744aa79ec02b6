package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sekali/sekali/client"
)

func TestJournalShipsOnceAcrossRepeatsAndRestarts(t *testing.T) {
	for name, c := range map[string]struct{ events, steps string }{
		"in order":                  {"payment.succeeded:a order.paid:a", "paid ship"},
		"out of order":              {"order.paid:a payment.succeeded:a payment.pending:a", "ship paid"},
		"a duplicate comes first":   {"payment.succeeded:b order.paid:a payment.succeeded:a", "paid ship paid_twice"},
		"paid again after reversal": {"order.paid:a payment.succeeded:a payment.reversed:a payment.succeeded:b order.paid:b", "ship paid reversed paid"},
		"the reversal comes first":  {"payment.reversed:a order.paid:a payment.succeeded:a", "reversed"},
		"the next payment ships":    {"payment.reversed:a order.paid:a order.paid:b", "reversed ship"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "journal")
			for text := range strings.FieldsSeq(c.events + " " + c.events) {
				eventType, id, _ := strings.Cut(text, ":")
				j, err := openJournal(path)
				if err == nil {
					err = j.process(client.Event{Type: eventType, Payment: &client.Payment{ID: id, OrderID: "INV 1"}})
				}
				if err != nil {
					t.Fatal(err)
				}
				j.file.Close()
			}
			written, _ := os.ReadFile(path)
			var steps []string
			for line := range strings.Lines(string(written)) {
				steps = append(steps, strings.Fields(line)[0])
			}
			if got := strings.Join(steps, " "); got != c.steps {
				t.Errorf("the steps are %q, and should be %q", got, c.steps)
			}
		})
	}
}

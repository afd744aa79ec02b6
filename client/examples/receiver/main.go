// Receiver verifies Sekali's webhooks and processes each event once, across
// repeats and restarts. Its work is to append a line to a journal, so the work
// and the record of it are one write. In your service, make them one transaction.
//
//	WEBHOOK_SECRET=whsec_... go run ./examples/receiver 127.0.0.1:9000 journal.txt
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/client"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: receiver ADDRESS JOURNAL")
	}
	verifier, err := client.NewVerifier(os.Getenv("WEBHOOK_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	orders, err := openJournal(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	receive := func(w http.ResponseWriter, r *http.Request) {
		event, err := verifier.Verify(r)
		if err != nil {
			http.Error(w, "not from Sekali", http.StatusBadRequest)
		} else if err := orders.process(event); err != nil {
			log.Print(err)
			http.Error(w, "send it again", http.StatusInternalServerError)
		}
	}
	server := http.Server{Addr: os.Args[1], Handler: http.HandlerFunc(receive), ReadTimeout: 15 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// A line is a payment's ID, the event's sequence, the payment's status and its order.
const lineFormat = "%s %d %s %q\n"

type journal struct {
	mu     sync.Mutex
	file   *os.File
	newest map[string]int // the highest sequence processed, by payment
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		return nil, err
	}
	past, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, newest: map[string]int{}}
	for line := range strings.Lines(string(past)) {
		var id, status, order string
		var sequence int
		if _, err := fmt.Sscanf(line, lineFormat, &id, &sequence, &status, &order); err != nil {
			return nil, fmt.Errorf("%s has the damaged line %q: %w", path, line, err)
		}
		j.newest[id] = sequence
	}
	return j, nil
}

// process skips both a repeat and an event that a newer one has overtaken.
func (j *journal) process(event client.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	payment := event.Payment
	if payment == nil || event.Sequence <= j.newest[payment.ID] {
		fmt.Println("skipped", event.ID)
		return nil
	}
	if _, err := fmt.Fprintf(j.file, lineFormat, payment.ID, event.Sequence, payment.Status, payment.OrderID); err != nil {
		return err
	}
	j.newest[payment.ID] = event.Sequence
	fmt.Println("processed", event.ID)
	return nil
}

// Receiver verifies Sekali's webhooks and ships each order once, whatever
// repeats and whatever arrives first, and across restarts. Its work is to append
// a line to a journal, so the work and the record of it are one write. In your
// service, make them one transaction.
//
//	WEBHOOK_SECRET=whsec_... go run ./examples/receiver 127.0.0.1:9000 journal.txt
package main

import (
	"log"
	"net/http"
	"os"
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

// Checkout takes one order from start to end: it offers a virtual account,
// switches to QRIS, waits for the payer, and refunds a part. Run it again with
// the same order, or kill it and start over, and no money moves twice.
//
//	SEKALI_URL=... SEKALI_API_KEY=... go run ./examples/checkout INV-7
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/sekali/sekali/client"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: checkout ORDER")
	}
	sekali, err := client.New(os.Getenv("SEKALI_URL"), os.Getenv("SEKALI_API_KEY"))
	if err == nil {
		err = checkout(context.Background(), sekali, os.Args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func checkout(ctx context.Context, sekali *client.Client, order string) error {
	params := client.PaymentParams{OrderID: order, Amount: "150000", Currency: "IDR", Method: client.Method{Type: "virtual_account", Bank: "bca"}}
	first, err := sekali.CreatePayment(ctx, order+"/1", params)
	if err != nil {
		return err
	}
	fmt.Println("virtual account:", first.Status)

	// The first payment holds the order until it is canceled.
	if first, err = sekali.CancelPayment(ctx, order+"/1/cancel", first.ID); err != nil {
		return err
	}
	fmt.Println("virtual account:", first.Status)
	params.Method = client.Method{Type: "qris"}
	payment, err := sekali.CreatePayment(ctx, order+"/2", params)
	if err != nil {
		return err
	}
	if payment.NextAction != nil {
		fmt.Println("scan:", payment.NextAction.QRString)
	}
	paid, err := awaitPaid(ctx, sekali, first, payment)
	if err != nil {
		return err
	}
	fmt.Println("paid:", paid.AmountCaptured, paid.Currency)

	part := "40000"
	refund, err := sekali.CreateRefund(ctx, order+"/refund/1", client.RefundParams{PaymentID: paid.ID, Amount: &part})
	if err != nil {
		return err
	}
	fmt.Println("refund:", refund.Amount, refund.Currency)
	return nil
}

// awaitPaid returns the payment that paid the order. That can be the first
// one, because a bank may still accept money for a canceled account.
func awaitPaid(ctx context.Context, sekali *client.Client, first, current client.Payment) (*client.Payment, error) {
	var sinceFirst client.EventFilter
	for event, err := range sekali.Events(ctx, client.EventFilter{PaymentID: first.ID}) {
		if err != nil {
			return nil, err
		}
		sinceFirst.After = event.ID
		break
	}
	for event, err := range sekali.FollowEvents(ctx, sinceFirst) {
		if err != nil {
			return nil, err
		}
		switch event.Type {
		case client.OrderPaid:
			if event.Payment.OrderID == current.OrderID {
				return event.Payment, nil
			}
		case "payment.failed", "payment.expired", "payment.canceled":
			if event.Payment.ID == current.ID {
				return nil, errNotPaid
			}
		}
	}
	return nil, errNotPaid
}

var errNotPaid = errors.New("the order was not paid")

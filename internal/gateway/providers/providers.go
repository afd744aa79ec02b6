// Package providers lists the adapters. It is the only package that names a gateway.
package providers

import (
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/adyen"
	"github.com/sekali/sekali/internal/gateway/midtrans"
	"github.com/sekali/sekali/internal/gateway/paypal"
	"github.com/sekali/sekali/internal/gateway/stripe"
	"github.com/sekali/sekali/internal/gateway/xendit"
)

// All returns every adapter.
func All() []gateway.Provider {
	return []gateway.Provider{
		midtrans.Provider(),
		xendit.Provider(),
		stripe.Provider(),
		adyen.Provider(),
		paypal.Provider(),
	}
}

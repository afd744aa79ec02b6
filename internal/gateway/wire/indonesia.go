package wire

import (
	"errors"
	"strings"

	"github.com/sekali/sekali/internal/money"
)

// WholeRupiah returns an amount as Indonesian gateways take it.
func WholeRupiah(amount money.Money) (int64, error) {
	rupiah, whole := amount.Scaled(0)
	if amount.Currency != "IDR" || !whole || rupiah <= 0 {
		return 0, errors.New("the amount is not in whole rupiah")
	}
	return rupiah, nil
}

// NationalPhone writes an Indonesian number as 08…, and returns any other number unchanged.
func NationalPhone(phone string) string {
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(phone, "+"), "62"); ok {
		return "0" + strings.TrimPrefix(rest, "0")
	}
	return phone
}

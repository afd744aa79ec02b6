package review

import (
	"context"
	"regexp"
	"strings"
)

// MaxFound is the most that a search returns.
const MaxFound = 100

// Search finds payments, refunds and payouts, newest first, by their ID, gateway
// reference, order, gateway transaction, virtual account number or payment code.
// The whole text must match, but a number may be typed in groups.
func (d Desk) Search(ctx context.Context, text string) ([]Item, error) {
	text = strings.TrimSpace(text)
	terms := []string{text}
	if groupedNumber.MatchString(text) {
		terms = append(terms, ungroup.Replace(text))
	}
	ops, err := d.Store.Search(ctx, idIn(text), terms, MaxFound)
	return itemsOf(ops), err
}

var (
	groupedNumber = regexp.MustCompile(`^[0-9]+([ .-]+[0-9]+)+$`)
	ungroup       = strings.NewReplacer(" ", "", ".", "", "-", "")
)

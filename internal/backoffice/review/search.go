package review

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// MaxFound is the most operations that a search returns, and the most callbacks.
const MaxFound = 100

// Found is the result of a search.
type Found struct {
	Operations []*operation.Operation
	Callbacks  []store.UnmatchedCallback
	// Partial is set when nothing matched the whole text, so its parts were tried.
	Partial bool
}

// Empty reports whether nothing was found.
func (f Found) Empty() bool { return len(f.Operations)+len(f.Callbacks) == 0 }

// Search finds payments, refunds and payouts, and callbacks that name none, by
// their ID, gateway reference, order, gateway transaction, payer's code or
// recipient's account. An empty tenant means every tenant.
func (s Service) Search(ctx context.Context, tenant, text string) (Found, error) {
	text = strings.TrimSpace(text)
	plain := plainText(text)
	query := store.Query{Tenant: tenant, IDs: idsIn(plain), Terms: spellings(text, plain), Order: text, Limit: MaxFound}
	found, err := s.search(ctx, query)
	if err != nil || !found.Empty() {
		return found, err
	}
	query.Terms = spellings(slices.Concat(phrasesIn(plain), numbersIn(plain))...)
	found, err = s.search(ctx, query)
	found.Partial = true
	return found, err
}

func (s Service) search(ctx context.Context, query store.Query) (found Found, err error) {
	if found.Operations, err = s.Store.Search(ctx, query); err == nil {
		found.Callbacks, err = s.Store.SearchCallbacks(ctx, query)
	}
	return found, err
}

// plainText undoes what chat apps and keyboards do to a text: invisible marks, and special spaces, dashes and digits.
func plainText(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Pd, r):
			return '-'
		default:
			return r
		}
	}, norm.NFKC.String(text))
}

// spellings adds each text in the usual cases, since the index ignores case only from A to Z.
func spellings(texts ...string) []string {
	var all []string
	title := cases.Title(language.Und)
	for _, text := range texts {
		all = append(all, text, strings.ToLower(text), strings.ToUpper(text), title.String(text))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

const (
	// maxParts bounds the IDs, words and numbers that are taken from one text.
	maxParts       = 100
	maxPhraseWords = 8
	// A shorter number inside other text is more likely a year or an amount than an account.
	minAccountDigits = 8
	billerCodeDigits = 5
)

var (
	idPattern     = regexp.MustCompile(`(pay|cap|can|ref|pot|cbk)[-_ ]?([a-z0-9]{26})`)
	wordPattern   = regexp.MustCompile(`[^\s:;,=()]+`)
	numberPattern = regexp.MustCompile(`[0-9]+([\s.-]+[0-9]+)*`)
	digitGroup    = regexp.MustCompile(`^[0-9]{1,5}\.?$`)
	notDigits     = regexp.MustCompile(`[^0-9]+`)
)

// idsIn finds IDs wherever they stand, as in a gateway reference, a workflow ID or an address.
func idsIn(text string) (ids []string) {
	for _, match := range idPattern.FindAllStringSubmatch(strings.ToLower(text), maxParts) {
		ids = append(ids, match[1]+"_"+match[2])
	}
	return ids
}

// phrasesIn lists the runs of words in a text, such as the order in "invoice: INV 2027 0042".
// A number that is typed in groups stays whole, or each group could match an order of its own.
func phrasesIn(text string) (phrases []string) {
	var words []string
	afterGroup := false
	for _, word := range wordPattern.FindAllString(text, maxParts) {
		group := digitGroup.MatchString(word)
		if group && afterGroup {
			words[len(words)-1] += word
		} else {
			words = append(words, word)
		}
		afterGroup = group
	}
	for first := range words {
		for last := first; last < min(first+maxPhraseWords, len(words)); last++ {
			phrases = append(phrases, strings.Join(words[first:last+1], " "))
		}
	}
	return phrases
}

// numbersIn lists the long numbers in a text, such as that in "BCA-1234567890". A Mandiri
// payer types the biller's code before the bill's key, so each is also tried without one.
func numbersIn(text string) (numbers []string) {
	for _, number := range numberPattern.FindAllString(text, maxParts) {
		digits := notDigits.ReplaceAllString(number, "")
		if len(digits) >= minAccountDigits {
			numbers = append(numbers, digits)
		}
		if len(digits) >= billerCodeDigits+minAccountDigits {
			numbers = append(numbers, digits[billerCodeDigits:])
		}
	}
	return numbers
}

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

// MaxFound limits the number of operations that a search returns, and also the number of callbacks.
const MaxFound = 100

// SearchResult is the result of Service.Search.
type SearchResult struct {
	Operations []*operation.Operation
	Callbacks  []store.UnmatchedCallback
	// Partial is set when nothing matched the whole text, so its parts were tried.
	Partial bool
}

// Empty reports whether nothing was found.
func (f SearchResult) Empty() bool { return len(f.Operations)+len(f.Callbacks) == 0 }

// Search finds payments, refunds, payouts and unmatched callbacks by ID, gateway reference, order, gateway transaction, payer's
// code or recipient's account. An empty tenant means every tenant.
func (s Service) Search(ctx context.Context, tenant, text string) (SearchResult, error) {
	text = strings.TrimSpace(text)
	plain := plainText(text)
	query := store.SearchQuery{Tenant: tenant, IDs: idsIn(plain), Terms: caseVariants(text, plain), Order: text, Limit: MaxFound}
	found, err := s.runQuery(ctx, query)
	if err != nil || !found.Empty() {
		return found, err
	}
	query.Terms = caseVariants(slices.Concat(phrasesIn(plain), numbersIn(plain))...)
	found, err = s.runQuery(ctx, query)
	found.Partial = true
	return found, err
}

func (s Service) runQuery(ctx context.Context, query store.SearchQuery) (found SearchResult, err error) {
	if found.Operations, err = s.Store.Search(ctx, query); err == nil {
		found.Callbacks, err = s.Store.SearchCallbacks(ctx, query)
	}
	return found, err
}

// plainText removes the invisible marks that chat apps and keyboards add, and replaces special spaces, dashes and digits.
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

// caseVariants returns each text as given and in lower, upper and title case, because the index ignores case only for A to Z.
func caseVariants(texts ...string) []string {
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

// idsIn finds IDs anywhere in a text, for example inside a gateway reference, a workflow ID or a URL.
func idsIn(text string) (ids []string) {
	for _, match := range idPattern.FindAllStringSubmatch(strings.ToLower(text), maxParts) {
		ids = append(ids, match[1]+"_"+match[2])
	}
	return ids
}

// phrasesIn lists the sequences of adjacent words in a text, such as the order ID in "invoice: INV 2027 0042". A number that is
// typed in groups of digits is joined, because otherwise each group could match a different order.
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

// numbersIn lists the long numbers in a text, such as the account number in "BCA-1234567890". A Mandiri payer types the biller code
// before the bill key, so each number is also listed without its first five digits.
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

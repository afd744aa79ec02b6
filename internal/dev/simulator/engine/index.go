package engine

import (
	"slices"
	"strings"
)

// radix is a compressed prefix tree. Its look-ups cost the length of the key
// plus the size of the answer, however much it holds.
type radix[T any] struct {
	label    string
	values   []T
	children []*radix[T]
}

func (n *radix[T]) child(first byte) *radix[T] {
	for _, c := range n.children {
		if c.label[0] == first {
			return c
		}
	}
	return nil
}

func (n *radix[T]) add(key string, value T) {
	for key != "" {
		c := n.child(key[0])
		if c == nil {
			c = &radix[T]{label: key}
			n.children = append(n.children, c)
		}
		shared := 0
		for shared < len(key) && shared < len(c.label) && key[shared] == c.label[shared] {
			shared++
		}
		if shared < len(c.label) {
			tail := &radix[T]{label: c.label[shared:], values: c.values, children: c.children}
			*c = radix[T]{label: c.label[:shared], children: []*radix[T]{tail}}
		}
		n, key = c, key[shared:]
	}
	n.values = append(n.values, value)
}

// along visits the node of every stored key that is a prefix of key.
func (n *radix[T]) along(key string, visit func(*radix[T])) {
	for n != nil && strings.HasPrefix(key, n.label) {
		visit(n)
		if key = key[len(n.label):]; key == "" {
			return
		}
		n = n.child(key[0])
	}
}

// under returns the values of every key that starts with prefix.
func (n *radix[T]) under(prefix string) []T {
	for n != nil {
		if strings.HasPrefix(n.label, prefix) {
			return n.collect(nil)
		}
		if !strings.HasPrefix(prefix, n.label) {
			break
		}
		prefix = prefix[len(n.label):]
		n = n.child(prefix[0])
	}
	return nil
}

func (n *radix[T]) collect(into []T) []T {
	into = append(into, n.values...)
	for _, c := range n.children {
		into = c.collect(into)
	}
	return into
}

// scopedKey puts a reference under a merchant ID, or under "" for all merchants.
func scopedKey(merchantID, reference string) string {
	return merchantID + "/" + reference
}

// Filter selects records. An empty field matches everything.
type Filter struct {
	// Merchant is a server key or a merchant ID.
	Merchant string `json:"merchant"`
	// Reference is a prefix of the merchant's reference for a payment, refund or payout.
	Reference string `json:"reference"`
}

func (f Filter) key() string {
	return scopedKey(MerchantID(f.Merchant), f.Reference)
}

// journal is an append-only list that can be searched by Filter.
type journal[T any] struct {
	entries []T
	index   radix[int]
}

// add files an entry under its reference and any more, and returns its position.
func (j *journal[T]) add(merchantID, reference string, entry T, more ...string) int {
	position := len(j.entries)
	j.entries = append(j.entries, entry)
	j.file(merchantID, reference, position)
	for _, other := range more {
		if other != "" {
			j.file(merchantID, other, position)
		}
	}
	return position
}

func (j *journal[T]) file(merchantID, reference string, position int) {
	j.index.add(scopedKey("", reference), position)
	if merchantID != "" {
		j.index.add(scopedKey(merchantID, reference), position)
	}
}

// find returns the matching entries, oldest first.
func (j *journal[T]) find(f Filter) []T {
	positions := j.index.under(f.key())
	slices.Sort(positions)
	return convert(slices.Compact(positions), func(p int) T { return j.entries[p] })
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[A, B any](from []A, to func(A) B) []B {
	converted := make([]B, len(from))
	for i, a := range from {
		converted[i] = to(a)
	}
	return converted
}

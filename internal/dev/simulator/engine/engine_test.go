package engine

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRadixAgreesWithAScan(t *testing.T) {
	t.Parallel()
	// Keys in base 3, in a scattered order, share prefixes of every length.
	key := func(n int) string { return strconv.FormatInt(int64(n*n%701), 3) }
	var tree radix[string]
	var keys []string
	for n := range 200 {
		keys = append(keys, key(n))
		tree.add(key(n), key(n))
	}
	scan := func(keep func(string) bool) []string {
		return slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return !keep(k) })
	}
	for n := range 701 {
		probe := strconv.FormatInt(int64(n), 3)
		var along []string
		tree.along(probe, func(node *radix[string]) { along = append(along, node.values...) })
		require.ElementsMatch(t, scan(func(k string) bool { return strings.HasPrefix(probe, k) }), along, probe)
		require.ElementsMatch(t, scan(func(k string) bool { return strings.HasPrefix(k, probe) }), tree.under(probe), probe)
	}
	assert.Len(t, tree.under(""), len(keys))
}

func TestDeadlinesComeOutEarliestFirst(t *testing.T) {
	t.Parallel()
	var heap deadlineHeap
	for n := range int64(101) {
		heap.push(deadline{at: time.Unix(n*37%101, 0)})
	}
	for want := range int64(101) {
		require.Equal(t, want, heap.pop().at.Unix())
	}
	assert.Empty(t, heap)
}

func TestOnlyLoopbackAddressesPass(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]bool{
		"127.0.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		"192.0.2.1:80": false, "localhost.example:80": false, "0.0.0.0:80": false, ":80": false,
	} {
		assert.Equal(t, want, isLoopback(address), address)
	}
}

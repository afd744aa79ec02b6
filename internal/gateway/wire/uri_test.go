package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestURIEncodesOnlyWhatAStrictReaderRefuses(t *testing.T) {
	for given, want := range map[string]string{
		"https://shop.example/a?b=1&c=%2F#top":   "https://shop.example/a?b=1&c=%2F#top",
		"https://shop.example/é ?q={日}|100%&a[]": "https://shop.example/%C3%A9%20?q=%7B%E6%97%A5%7D%7C100%25&a%5B%5D",
		"http://[2001:db8::1]:80/a b":            "http://[2001:db8::1]:80/a%20b",
		"tokocontoh://":                          "tokocontoh://",
		"":                                       "",
	} {
		assert.Equal(t, want, URI(given))
	}
}

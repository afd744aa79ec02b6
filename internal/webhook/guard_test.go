package webhook

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Nothing here opens a connection: the guard is given addresses as text.

func TestGuardJudgesAddresses(t *testing.T) {
	for _, c := range []struct {
		name        string
		strict, lax bool
		hosts       []string
	}{
		{"public", true, true, []string{"93.184.215.14", "172.32.0.1", "[2606:4700::1111]"}},
		{"private", false, true, []string{"127.0.0.1", "127.9.9.9", "10.0.0.1", "172.31.255.255", "192.168.1.1", "100.64.0.1", "[::1]", "[fd12::1]"}},
		{"link-local", false, false, []string{"169.254.1.1", "[fe80::1]"}},
		{"reserved", false, false, []string{"0.0.0.0", "[::]", "192.0.0.8", "198.18.0.1", "224.0.0.1", "255.255.255.255", "[ff02::1]"}},
		{"IPv4 inside IPv6", false, false, []string{"[::ffff:127.0.0.1]", "[::10.0.0.1]", "[64:ff9b::a00:1]", "[64:ff9b:1::1]", "[2002:a00:1::]", "[2001::a00:1]"}},
	} {
		for _, host := range c.hosts {
			for allowPrivate, want := range map[bool]bool{false: c.strict, true: c.lax} {
				guard := NewGuard(allowPrivate)
				assert.Equal(t, want, guard.addresses.Safe("tcp4", host+":8443", nil) == nil, "dial %s %s, private %t", c.name, host, allowPrivate)
				assert.Equal(t, want, guard.CheckURL("https://"+host+"/") == nil, "URL %s %s, private %t", c.name, host, allowPrivate)
			}
		}
	}
}

func TestGuardNamesWhatIsWrongWithAURL(t *testing.T) {
	for address, reason := range map[string]string{
		"shop.example/hooks":             "absolute",
		"https:///hooks":                 "absolute",
		"https://shop.example/my hooks":  "absolute",
		"https://shop..example":          "absolute",
		"https://2130706433/":            "absolute",
		"https://0x7f.1/":                "absolute",
		"https://0177.0.0.1/":            "absolute",
		"http://shop.example/hooks":      "https://",
		"ftp://shop.example/hooks":       "https://",
		"https://me:pw@shop.example":     "password",
		"https://shop.example/#hooks":    "fragment",
		"https://shop.example:0":         "port",
		"https://shop.example:65536":     "port",
		"https://LOCALHOST./hooks":       "public",
		"https://app.localhost/":         "public",
		"https://billing/hooks":          "public",
		"https://billing.corp.internal/": "public",
		"https://[fe80::1%25eth0]/":      "public",
	} {
		assert.ErrorContains(t, NewGuard(false).CheckURL(address), reason, address)
	}
	for _, address := range []string{"https://shop.example", "HTTPS://Shop.Example.:8443/a?b=c", "https://bücher.example/", "https://1.shop.example/"} {
		assert.NoError(t, NewGuard(false).CheckURL(address), address)
	}
	assert.NoError(t, NewGuard(true).CheckURL("http://localhost:3000/hooks"))
}

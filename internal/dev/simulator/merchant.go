package simulator

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// Merchant is an account at a simulated provider. It needs no registration.
type Merchant struct {
	// Key is what Filter.Merchant, Fault.Merchant, Target.Merchant and Configure take.
	Key string
	// Credentials is the content of the file that `sekali gateway add` reads.
	Credentials json.RawMessage
	// Path, added to the simulator's URL, is the provider's base URL.
	Path string
}

// Providers lists the names of the simulated providers.
func Providers() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name()
	}
	return names
}

// NewMerchant returns the same account whenever it is given the same name. It
// panics if the provider is not among Providers.
func NewMerchant(provider, name string) Merchant {
	for _, p := range providers {
		if p.Name() == provider {
			// Escaped, any name can travel in a header or as a Basic user.
			key, credentials := p.Account(url.QueryEscape(name))
			return Merchant{Key: key, Credentials: wire.Marshal(credentials), Path: "/" + provider}
		}
	}
	panic(fmt.Sprintf("simulator: provider %q is not one of %v", provider, Providers()))
}

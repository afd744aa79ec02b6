package adyen

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

type credentials struct {
	APIKey          string `json:"api_key"`
	MerchantAccount string `json:"merchant_account"`
	HMACKey         string `json:"hmac_key"`
	// PreviousHMACKey verifies the events that Adyen had queued before the key was changed.
	PreviousHMACKey string `json:"previous_hmac_key,omitempty"`
}

func decodeCredentials(data []byte) (credentials, error) {
	var c credentials
	err := gateway.DecodeCredentials(data,
		gateway.Credential{Name: "api_key", Into: &c.APIKey},
		gateway.Credential{Name: "merchant_account", Into: &c.MerchantAccount},
		gateway.Credential{Name: "hmac_key", Into: &c.HMACKey},
		gateway.Credential{Name: "previous_hmac_key", Into: &c.PreviousHMACKey, Optional: true})
	return c, err
}

// hmacKeys never includes an empty key, because anyone could sign with an empty key.
func (c credentials) hmacKeys() ([][]byte, error) {
	var keys [][]byte
	for _, field := range []struct{ name, value string }{{"hmac_key", c.HMACKey}, {"previous_hmac_key", c.PreviousHMACKey}} {
		key, err := hex.DecodeString(field.value)
		if err != nil {
			return nil, fmt.Errorf("credentials: %s must be the hexadecimal key from the webhook's settings", field.name)
		}
		if len(key) > 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// merchantOf is empty for credentials that cannot be read.
func merchantOf(data []byte) string {
	c, _ := decodeCredentials(data)
	return c.MerchantAccount
}

// KeepPreviousHMACKey adds the old HMAC key to the next credentials, unless they already name a previous key.
// Adyen signs an event only once, so its queue can contain events with the old signature for 30 days.
func KeepPreviousHMACKey(old, next []byte) []byte {
	before, oldErr := decodeCredentials(old)
	after, nextErr := decodeCredentials(next)
	if oldErr != nil || nextErr != nil || after.PreviousHMACKey != "" {
		return next
	}
	after.PreviousHMACKey = before.HMACKey
	if strings.EqualFold(before.HMACKey, after.HMACKey) {
		after.PreviousHMACKey = before.PreviousHMACKey
	}
	encoded, err := wire.Encode(after)
	if err != nil {
		return next
	}
	return encoded
}

package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/secret"
)

func masterKey(fill byte, size int) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{fill}, size))
}

func newBox(t *testing.T, fill byte) *secret.Box {
	box, err := secret.NewBox(masterKey(fill, 32) + "\n")
	require.NoError(t, err)
	return box
}

func TestAStoredSecretStillOpens(t *testing.T) {
	box := newBox(t, 1)
	sealed, err := hex.DecodeString("f5493752a3583d77f7442271a5f975fb4f85d0a05f5854cf7b23626e07b44d0c6e10f7a2c53a816c0c9cef4eecb5c5d8d8b79ab08291")
	require.NoError(t, err)
	plain, err := box.Open("owner", sealed)
	require.NoError(t, err)
	require.Equal(t, "card token", string(plain))
	require.Equal(t, sealed[:4], box.ID())
}

func TestASecretOpensOnlyForItsOwnerAndKey(t *testing.T) {
	box := newBox(t, 1)
	sealed := box.Seal("owner", []byte("card token"))
	require.NotContains(t, string(sealed), "card token")
	require.NotEqual(t, sealed, box.Seal("owner", []byte("card token")), "a nonce was reused")

	plain, err := box.Open("owner", sealed)
	require.NoError(t, err)
	require.Equal(t, "card token", string(plain))
	_, err = box.Open("another", sealed)
	require.Error(t, err)
	_, err = newBox(t, 2).Open("owner", sealed)
	require.ErrorContains(t, err, "not sealed under this master key")
}

func TestAnAlteredOrCutSecretDoesNotOpen(t *testing.T) {
	box := newBox(t, 1)
	sealed := box.Seal("owner", []byte("card token"))
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 1
		for _, bad := range [][]byte{altered, sealed[:i]} {
			_, err := box.Open("owner", bad)
			require.Error(t, err, "byte %d", i)
		}
	}
}

func TestABadMasterKeyIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, key := range []string{"", "correct horse battery staple", masterKey(1, 31), masterKey(1, 33), strings.Repeat("ab", 32)} {
		_, err := secret.NewBox(key)
		require.EqualError(t, err, "must be 32 random bytes in base64, as `openssl rand -base64 32` prints")
	}
}

// Package secret encrypts gateway credentials, card tokens and webhook secrets under the master key.
package secret

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"
)

const idSize = 4

// Box seals and opens secrets. A sealed secret is the key's ID, a random nonce
// and the XChaCha20-Poly1305 ciphertext.
type Box struct {
	// The first key seals. The other keys only open secrets, during a rotation.
	keys []key
}

type key struct {
	id   []byte
	aead cipher.AEAD
}

// NewBox takes master keys separated by commas, each 32 bytes in standard base64.
func NewBox(masterKeys string) (*Box, error) {
	var box Box
	for text := range strings.SplitSeq(masterKeys, ",") {
		raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil || len(raw) != chacha20poly1305.KeySize {
			return nil, errors.New("must be 32 random bytes in base64, as `openssl rand -base64 32` prints")
		}
		aead, err := chacha20poly1305.NewX(raw)
		if err != nil {
			return nil, err
		}
		id := sha256.Sum256(append([]byte("sekali master key id"), raw...))
		box.keys = append(box.keys, key{id[:idSize], aead})
	}
	return &box, nil
}

// ID identifies the sealing key without revealing the key.
func (b *Box) ID() []byte { return b.keys[0].id }

// Has reports whether the box has the master key with this ID.
func (b *Box) Has(id []byte) bool {
	return slices.ContainsFunc(b.keys, func(k key) bool { return bytes.Equal(k.id, id) })
}

// Seal encrypts a secret for one owner, so that it cannot be moved to another row.
func (b *Box) Seal(owner string, plain []byte) []byte {
	k := b.keys[0]
	sealed := make([]byte, idSize+k.aead.NonceSize())
	copy(sealed, k.id)
	nonce := sealed[idSize:]
	_, _ = rand.Read(nonce) // rand.Read never fails.
	return k.aead.Seal(sealed, nonce, plain, []byte(owner))
}

// Open decrypts what Seal made for the same owner.
func (b *Box) Open(owner string, sealed []byte) ([]byte, error) {
	for _, k := range b.keys {
		if rest, ours := bytes.CutPrefix(sealed, k.id); ours && len(rest) >= k.aead.NonceSize() {
			return k.aead.Open(nil, rest[:k.aead.NonceSize()], rest[k.aead.NonceSize():], []byte(owner))
		}
	}
	return nil, errors.New("the secret was not sealed under this master key")
}

// Reseal decrypts a secret and encrypts it again under the sealing key.
func (b *Box) Reseal(owner string, sealed []byte) ([]byte, error) {
	plain, err := b.Open(owner, sealed)
	if err != nil {
		return nil, err
	}
	return b.Seal(owner, plain), nil
}

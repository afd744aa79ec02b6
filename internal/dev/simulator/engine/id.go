package engine

import (
	"crypto/rand"
	"io"
	"uuid"
)

// NewID puts a random digit in place of each '#'. For an ID that a client keeps, use Book.NewID, which a seed can decide.
func NewID(format string) string { return fillDigits(rand.Reader, format) }

// NewID is the function NewID with the engine's source of randomness.
func (b *Book) NewID(format string) string { return fillDigits(b.engine.options.Random, format) }

func fillDigits(random io.Reader, format string) string {
	id := make([]byte, len(format))
	_, _ = random.Read(id) // A source of randomness never fails.
	for i := range id {
		if id[i] = '0' + id[i]%10; format[i] != '#' {
			id[i] = format[i]
		}
	}
	return string(id)
}

func (b *Book) newUUID() string {
	var id uuid.UUID
	_, _ = b.engine.options.Random.Read(id[:])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // These bits say that it is a version 4 UUID.
	return id.String()
}

// newCode fills a format with digits. Codes are unique across merchants, since
// a payer gives nothing but the code.
func (b *Book) newCode(format string) string {
	if format == "" {
		return ""
	}
	for {
		if code := b.NewID(format); b.engine.byCode[code] == nil {
			return code
		}
	}
}

package wire_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/gateway/wire"
)

func TestTextIsFittedToAField(t *testing.T) {
	assert.Equal(t, "Budi 山田", wire.Line(" \u202dBudi\u00a0\n山田\u202c\xff "))
	assert.Equal(t, "PT Jose ONeil", wire.Letters("PT. José-O’Neil 2", ""))
	assert.Equal(t, "Nguyen Duc 2.", wire.Letters("Ｎguyễn Đức 2.", wire.Digits+"."))
	assert.Empty(t, wire.Letters("山田 🙂", ""))
	assert.Equal(t, "O'Neil & Sohne #1", wire.ASCII("O’Neil & Söhne 🙂 #1"))
	assert.Equal(t, "a", wire.CutBytes("a 山田", 4))
	assert.Equal(t, "a 山", wire.CutBytes("a 山田", 5))
}

func TestAValueThatACutWouldSpoilIsLeftOut(t *testing.T) {
	assert.Equal(t, "山田", wire.Within("山田", 2, 2))
	assert.Empty(t, wire.Within("0812", 5, 19))
	assert.Equal(t, "a.b+c@toko.co.id", wire.Email("a.b+c@toko.co.id", 16))
	for _, address := range []string{"a.b+cd@toko.co.id", "a@localhost", "é@toko.id", `"a b"@toko.id`, "a..b@toko.id", "a@-x.id"} {
		assert.Empty(t, wire.Email(address, 16), address)
	}
	assert.Equal(t, "https://a.id/x", wire.URL("https://a.id/x", 14, "https"))
	for _, address := range []string{"https://a.id/xy", "http://a.id", "toko://", "https:///x"} {
		assert.Empty(t, wire.URL(address, 14, "https"), address)
	}
}

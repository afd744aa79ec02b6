package midtrans

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSignatureMatchesAKnownVector(t *testing.T) {
	t.Parallel()
	body := transactionBody{OrderID: "att-7k2m", StatusCode: "200", GrossAmount: "75000.00"}
	body.sign("test-key")
	assert.Equal(t, "fc0a63f911e0e4bc494780eaa59dc58a5bd079808db6723835ce6c60908d0b1d"+
		"7999fd10662d9b8fbcdae95b00c2f273c03cb2cee8fbe20e69668752bbea80ea", body.SignatureKey)
}

func TestRetriesDependOnTheReply(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]int{200: 0, 204: 0, 302: 0, 500: 1, 400: 2, 404: 2, 503: 4, 401: 5, 0: 5} {
		assert.Len(t, Provider{}.RetryGaps(status), want, "status %d", status)
	}
}

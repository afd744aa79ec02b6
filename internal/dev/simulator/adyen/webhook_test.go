package adyen

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignatureMatchesAdyensPublishedVector(t *testing.T) {
	t.Parallel()
	key, err := hex.DecodeString("44782DEF547AAA06C910C43932B1EB0C71FC68D9D0C057550C48EC2ACF6BA056")
	require.NoError(t, err)
	i := item{
		PSPReference: "7914073381342284", MerchantAccount: "TestMerchant", MerchantReference: "TestPayment-1407325143704",
		Amount: amount{"EUR", 1130}, EventCode: "AUTHORISATION", Success: "true",
	}
	assert.Equal(t, "coqCmt/IZ4E3CzPvMY8zTjQVL5hYJUiBRg8UU+iCWo0=", i.signature(key))
}

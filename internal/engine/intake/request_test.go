package intake_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/problem"
)

func fingerprint(t *testing.T, body string) string {
	request, err := intake.ParsePayment([]byte(body))
	require.NoError(t, err, body)
	sum, err := request.Fingerprint()
	require.NoError(t, err)
	return hex.EncodeToString(sum)
}

// Fingerprints are stored for ever. If this test fails, a faithful repeat of an
// old request would be refused as a mismatch.
func TestFingerprintsNeverChange(t *testing.T) {
	require.Equal(t, "22f2dba2525cf7c1c4501dcc99a09108f359c5c4961b6cd0e5f57d28804f0cfe", fingerprint(t, payment()))
	require.Equal(t, "9c1f1910ca1aa5f06799ac8f50ffe788c79ce039922c52f879e4e0a41c791419", fingerprint(t, fullPayment))
	require.Equal(t, "d6b736da14d63865f6cc9e662f96beda1a97df921a169367d506dccdbc8af15f", fingerprint(t, payment("method", `{"type":"online_banking","bank":"klikbca","user_id":"Sari01"}`)))
	require.Equal(t, "6e811d72865ad206686e1d71913281defa23b98506c9649702de3f82970eebe3", fingerprint(t, payment("method", `{"type":"ewallet","wallet":"ovo"}`)))
	require.Equal(t, "de9005ddf7848734f0dae870c987cd38a1477ba788cd10a0ea4f5b07ab436598", fingerprint(t, payment("method", `{"type":"store","store":"alfamart"}`)))
}

func TestEqualMeaningsHaveEqualFingerprints(t *testing.T) {
	for _, body := range []string{
		"\ufeff {\n\"method\": {\"bank\": \"bca\", \"type\": \"virtual_account\"},\t\"currency\": \"IDR\", \"amount\": \"500000\", \"order_id\": \"INV-1\"}\r\n",
		payment("amount", `"0500000.00"`, "currency", `"idr"`),
		payment("order_id", `" \u0049NV-1\u00a0"`),
		payment("method", `{"type":"Virtual_Account","bank":"BCA","three_ds":false,"token":null}`),
		payment("capture", `"automatic"`, "metadata", `{}`, "customer", `{}`, "description", `""`),
		payment("capture", `null`, "metadata", `null`, "customer", `null`, "expires_in", `null`, "gateway", `null`),
	} {
		require.Equal(t, fingerprint(t, payment()), fingerprint(t, body), body)
	}
	require.Equal(t,
		fingerprint(t, payment("metadata", `{"a":"1","b":"2"}`, "customer", `{"phone":"+62 (812) 3456-789"}`)),
		fingerprint(t, payment("metadata", `{"b":"2","a":"1"}`, "customer", `{"phone":"+628123456789"}`)))
}

func TestDifferentMeaningsHaveDifferentFingerprints(t *testing.T) {
	seen := map[string]string{fingerprint(t, payment()): "the plain payment"}
	for field, values := range map[string][]string{
		"order_id":    {`"INV-2"`, `"inv-1"`},
		"amount":      {`"500000.01"`, `"5000"`},
		"currency":    {`"USD"`},
		"gateway":     {`"midtrans"`},
		"capture":     {`"manual"`},
		"customer":    {`{"name":"a@b.id"}`, `{"email":"a@b.id"}`, `{"phone":"0812345"}`},
		"description": {`"a"`, `"A"`, `"a "`},
		"metadata":    {`{"a":"bc"}`, `{"ab":"c"}`, `{"a":""}`, `{"A":""}`},
		"return_url":  {`"https://shop.example/a"`, `"shopapp://paid"`},
		"expires_in":  {`1`, `31536000`},
		"method": {
			`{"type":"qris"}`, `{"type":"paypal"}`, `{"type":"virtual_account","bank":"bni"}`, `{"type":"online_banking","bank":"bca"}`,
			`{"type":"card","token":"a"}`, `{"type":"card","token":"A"}`, `{"type":"card","token":"a","three_ds":true}`,
		},
	} {
		for _, value := range values {
			sum := fingerprint(t, payment(field, value))
			require.Empty(t, seen[sum], "%s %s", field, value)
			seen[sum] = field + " " + value
		}
	}
}

func TestAKeyIsTheSameBareOrQuoted(t *testing.T) {
	longest := strings.Repeat("k", 255)
	for line, want := range map[string]string{
		`order-42`: "order-42", `"order-42"`: "order-42", `"order-42";v=1`: "order-42", `Order 42;v=1`: "Order 42;v=1",
		`a"b\c`: `a"b\c`, `"a\"b\\c"`: `a"b\c`, `"a\\\""`: `a\"`, longest: longest, `"` + longest + `"`: longest,
	} {
		key, err := intake.ParseKey([]string{line})
		require.NoError(t, err, line)
		require.Equal(t, want, key)
	}
}

func TestABadKeyIsRefused(t *testing.T) {
	for code, cases := range map[problem.Code][][]string{
		problem.KeyMissing: {nil, {""}, {`""`}},
		problem.InvalidRequest: {
			{"a", "a"}, {"", "a"}, {`"a`}, {`"a"b`}, {`"a", "b"`}, {`"a\n"`}, {`"`},
			{"a\tb"}, {"a\x00"}, {"a\x7f"}, {"é"}, {"\xff"}, {"\"\xff\""}, {strings.Repeat("k", 256)},
		},
	} {
		for _, lines := range cases {
			_, err := intake.ParseKey(lines)
			refusal := refusalOf(t, err)
			require.Equal(t, code, refusal.Code, "%q", lines)
			require.Equal(t, "Idempotency-Key", refusal.Param)
		}
	}
}

func FuzzAnAcceptedKeySurvivesQuoting(f *testing.F) {
	for _, line := range []string{"order-42", `"a\"b\\c";v=1`, `a"b`, `"`, "é"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		key, err := intake.ParseKey([]string{line})
		if err != nil {
			require.Equal(t, "Idempotency-Key", refusalOf(t, err).Param)
			return
		}
		require.Regexp(t, `^[ -~]{1,255}$`, key)
		again, err := intake.ParseKey([]string{`"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(key) + `"`})
		require.NoError(t, err)
		require.Equal(t, key, again)
	})
}

package gateway

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decodeSample(data string) (key, user string, err error) {
	err = DecodeCredentials([]byte(data), Credential{Name: "secret_key", Into: &key}, Credential{Name: "user", Into: &user, Optional: true})
	return key, user, err
}

func TestCredentialsSurviveAnEditorAndAPaste(t *testing.T) {
	key, user, err := decodeSample("\uFEFF{\"secret_key\": \" s3cret\\n\", \"user\": \"u1\"}\r\n")
	require.NoError(t, err)
	assert.Equal(t, "s3cret", key)
	assert.Equal(t, "u1", user)

	_, user, err = decodeSample(`{"secret_key":"s3cret"}`)
	require.NoError(t, err)
	assert.Empty(t, user)
}

func TestCredentialErrorsNameTheFieldAndNoValue(t *testing.T) {
	for data, message := range map[string]string{
		``:                                   "line 1 is not valid JSON in UTF-8; expected an object with secret_key, user",
		`s3cret`:                             "line 1 is not valid JSON in UTF-8; expected an object with secret_key, user",
		`"s3cret"`:                           "must be a JSON object with secret_key, user",
		`null`:                               "must be a JSON object with secret_key, user",
		`{"secret_key":"s3cret"} {}`:         "line 1 is not valid JSON in UTF-8; expected an object with secret_key, user",
		"{\n\"secret_key\":\"s3cret\",\n}":   "line 2 is not valid JSON in UTF-8; expected an object with secret_key, user",
		`{}`:                                 "secret_key is required",
		`{"secret_key":" "}`:                 "secret_key is required",
		`{"secret_key":null}`:                "secret_key is required",
		`{"secret_key":12345}`:               "secret_key must be a string",
		`{"secret_key":"s3\ncret"}`:          "secret_key must not hold a line break or other control character",
		`{"secretKey":"s3cret"}`:             `unknown field "secretKey"; expected secret_key, user`,
		`{"sk_test_51Hs3cret":""}`:           "unknown field; expected secret_key, user",
		`{"secret_key":"a","secret_key":""}`: "a field is repeated",
	} {
		_, _, err := decodeSample(data)
		assert.EqualError(t, err, "credentials: "+message, data)
	}
}

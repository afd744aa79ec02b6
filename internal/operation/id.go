package operation

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
)

// ID names an operation. It is derived from the tenant and the idempotency
// key, so a repeat names the same operation, workflow and gateway reference.
// Stored rows and running workflows depend on this derivation: never change it.
type ID string

var lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

const digestLength = 26

// NewID returns the ID of the operation that a tenant's key creates.
func NewID(kind Kind, tenant, key string) ID {
	return ID(kind.prefix() + "_" + digest(tenant, key))
}

// digest prefixes each part with its length, so that ("a-b", "c") and
// ("a", "b-c") differ.
func digest(parts ...string) string {
	var encoded []byte
	for _, part := range parts {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(len(part)))
		encoded = append(encoded, part...)
	}
	sum := sha256.Sum256(encoded)
	return lowerBase32.EncodeToString(sum[:])[:digestLength]
}

var (
	idForm        = regexp.MustCompile(`^[a-z]{3}_[a-z2-7]{26}$`)
	referenceForm = regexp.MustCompile(`^([a-z]{3}_[a-z2-7]{26})-[1-9][0-9]{0,2}$`)
)

// Valid reports whether the text has the form of an operation's ID.
func (id ID) Valid() bool { return idForm.MatchString(string(id)) }

// Reference is the name that the gateway knows an attempt by. Attempts count from 1.
func (id ID) Reference(attempt int) string { return string(id) + "-" + strconv.Itoa(attempt) }

// GatewayKey is the idempotency key of every send of one attempt's step.
func (id ID) GatewayKey(attempt int, step string) string {
	return digest(string(id), strconv.Itoa(attempt), step)
}

// FromReference returns the operation that a gateway reference of our form names.
func FromReference(reference string) (ID, bool) {
	parts := referenceForm.FindStringSubmatch(reference)
	if parts == nil {
		return "", false
	}
	return ID(parts[1]), true
}

// Kind is the kind of operation that the ID names, or empty.
func (id ID) Kind() Kind {
	for kind, prefix := range prefixes {
		if strings.HasPrefix(string(id), prefix+"_") {
			return kind
		}
	}
	return ""
}

package midtrans

import (
	"regexp"
	"slices"
	"unicode/utf8"
)

// emailAtom is what Midtrans's FAQ on email addresses allows between dots.
const emailAtom = "[a-z0-9!#$%&'*+/=?^_`{|}~-]+"

var (
	emailPattern    = regexp.MustCompile(`^$|^` + emailAtom + `(\.` + emailAtom + `)*@` + emailAtom + `(\.` + emailAtom + `)+$`)
	bniPhonePattern = regexp.MustCompile(`^$|^(\+62|0).{1,27}$`)
)

// customer is the object customer_details.
type customer struct {
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Email     string `json:"email"`
	Phone     string `json:"phone"`
}

func (c *customer) validate(channel string) problems {
	var p problems
	if c == nil {
		return p
	}
	for _, field := range []string{c.FirstName, c.LastName, c.Email, c.Phone} {
		p.unless(utf8.RuneCountInString(field) <= maxTextLength, "a field of customer_details is longer than 255 characters")
	}
	p.unless(channel != channelBCA || utf8.RuneCountInString(c.FirstName+c.LastName) <= 30,
		"the names in customer_details are longer than 30 characters")
	p.unless(channel != channelBNI || bniPhonePattern.MatchString(c.Phone), "customer_details.phone must start with +62 or 0")
	checksEmail := slices.Contains([]string{channelPermata, channelCIMBClicks, channelKlikBCA, channelIndomaret}, channel)
	p.unless(!checksEmail || emailPattern.MatchString(c.Email), "customer_details.email format is invalid")
	return p
}

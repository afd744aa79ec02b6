package intake

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/operation"
)

// maxExpiresIn is a year, in seconds. Channels have lower limits of their own.
const maxExpiresIn = 365 * 24 * 60 * 60

// orderBody has the fields that a payment and a checkout share.
type orderBody struct {
	OrderID  string `json:"order_id"`
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
	// For a payment, Methods means the same as method.methods.
	Methods     []string           `json:"methods"`
	Gateway     string             `json:"gateway"`
	Capture     string             `json:"capture"`
	Customer    operation.Customer `json:"customer"`
	Description string             `json:"description"`
	Metadata    map[string]string  `json:"metadata"`
	ReturnURL   string             `json:"return_url"`
	ExpiresIn   *int64             `json:"expires_in"`
}

type paymentBody struct {
	orderBody
	Method *methodBody `json:"method"`
}

type methodBody struct {
	Type    string   `json:"type"`
	Token   string   `json:"token"`
	ThreeDS bool     `json:"three_ds"`
	Bank    string   `json:"bank"`
	Wallet  string   `json:"wallet"`
	Store   string   `json:"store"`
	UserID  string   `json:"user_id"`
	Methods []string `json:"methods"`
}

// ParsePayment reads the body of POST /v1/payments.
func ParsePayment(body []byte) (Request, error) {
	in, err := decode[paymentBody](body)
	if err != nil {
		return Request{}, err
	}
	var f fields
	request := Request{
		Kind:    operation.Charge,
		OrderID: f.identifier("order_id", in.OrderID, maxOrderID),
		Amount:  f.money(in.Amount, in.Currency),
	}
	method, token := f.method(in.Method)
	if in.Methods != nil {
		if method.Methods != 0 {
			f.refuse("methods", "means the same as method.methods, so give only one of them")
		}
		f.onlyIf("methods", true, method.Type == operation.Hosted)
		method.Methods = f.methodTypes("methods", in.Methods)
	}
	request.Token, request.Details = token, f.details(in.orderBody, method)
	return request, f.err
}

func (f *fields) details(in orderBody, method operation.Method) operation.Details {
	return operation.Details{
		Method:        method,
		Gateway:       f.code("gateway", in.Gateway),
		ManualCapture: f.manualCapture(in.Capture),
		Customer:      operation.Customer{Name: payerName(in.Customer.Name), Email: email(in.Customer.Email), Phone: phone(in.Customer.Phone)},
		Description:   f.text("description", in.Description, maxDescription),
		Metadata:      f.metadata(in.Metadata),
		ReturnURL:     f.returnURL("return_url", in.ReturnURL),
		ExpiresIn:     f.expiresIn(in.ExpiresIn),
	}
}

var cardNumber = regexp.MustCompile(`^[0-9]{12,19}$`)

func (f *fields) method(in *methodBody) (operation.Method, string) {
	if in == nil {
		f.refuse("method", "is required")
		return operation.Method{}, ""
	}
	method := operation.Method{
		Type:    operation.MethodType(f.code("method.type", in.Type)),
		Bank:    f.code("method.bank", in.Bank),
		Wallet:  f.code("method.wallet", in.Wallet),
		Store:   f.code("method.store", in.Store),
		UserID:  f.line("method.user_id", in.UserID, maxCode),
		ThreeDS: in.ThreeDS,
		Methods: f.methodTypes("method.methods", in.Methods),
	}
	if method.Type != operation.Hosted && !slices.Contains(operation.PayerChoices, method.Type) {
		f.refuse("method.type", "must be hosted or one of %s", payerChoices())
	}
	token := f.line("method.token", in.Token, maxToken)
	if cardNumber.MatchString(withoutSeparators(token)) {
		f.refuse("method.token", "looks like a card number, which is never accepted: send the gateway's token for the card")
	}
	card, codeField := method.Type == operation.Card, method.Type.CodeField()
	f.onlyIf("method.token", token != "", card)
	f.onlyIf("method.bank", method.Bank != "", codeField == "bank")
	f.onlyIf("method.wallet", method.Wallet != "", codeField == "wallet")
	f.onlyIf("method.store", method.Store != "", codeField == "store")
	f.onlyIf("method.user_id", method.UserID != "", method.NeedsUserID())
	f.onlyIf("method.three_ds", method.ThreeDS, card && method.ThreeDS)
	f.onlyIf("method.methods", in.Methods != nil, in.Methods != nil && method.Type == operation.Hosted)
	return method, token
}

// methodTypes refuses an empty list, because it could mean every method or none.
func (f *fields) methodTypes(param string, names []string) (set operation.MethodTypes) {
	if names != nil && len(names) == 0 {
		f.refuse(param, "must name at least one method type, or be left out")
	}
	for _, name := range names {
		one := operation.MethodTypesOf(operation.MethodType(f.code(param, name)))
		if set |= one; one == 0 {
			f.refuse(param, "may have only %s", payerChoices())
		}
	}
	return set
}

// onlyIf requires a field of the methods that need it, and refuses it on the others.
func (f *fields) onlyIf(param string, given, needed bool) {
	if given && !needed {
		f.refuse(param, "does not apply to this method")
	} else if needed && !given {
		f.refuse(param, "is required for this method")
	}
}

func (f *fields) manualCapture(value string) bool {
	value = f.code("capture", value)
	if value != "" && value != "automatic" && value != "manual" {
		f.refuse("capture", "must be automatic or manual")
	}
	return value == "manual"
}

func (f *fields) expiresIn(seconds *int64) int64 {
	if seconds == nil {
		return 0
	}
	if *seconds < 1 || *seconds > maxExpiresIn {
		f.refuse("expires_in", "must be from 1 to %d seconds", maxExpiresIn)
	}
	return *seconds
}

func payerChoices() string {
	names := make([]string, len(operation.PayerChoices))
	for i, choice := range operation.PayerChoices {
		names[i] = string(choice)
	}
	return strings.Join(names, ", ")
}

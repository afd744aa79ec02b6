package midtrans

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/sekali/sekali/internal/operation"
)

func (r report) link(name string) string {
	for _, action := range r.Actions {
		if action.Name.Lower() == name {
			return action.URL.Code()
		}
	}
	return ""
}

// actionIf returns the action only if usable is true, which means that the reply has what the payer needs.
func actionIf(usable bool, action operation.NextAction) operation.NextAction {
	if !usable {
		return operation.NextAction{}
	}
	return action
}

func redirectAction(r report, _ operation.Details) operation.NextAction {
	page := r.RedirectURL.Code()
	return actionIf(page != "", operation.NextAction{Type: operation.ActionRedirect, URL: page})
}

// threeDSAction adds the return URL to the address of the 3DS page, because a charge request has no field for a return URL.
// Midtrans's own script adds the same parameters in MidtransNew3ds.redirect.
func threeDSAction(r report, details operation.Details) operation.NextAction {
	action := redirectAction(r, details)
	if action.URL != "" && details.ReturnURL != "" {
		separator := "?"
		if strings.Contains(action.URL, "?") {
			separator = "&"
		}
		action.URL += separator + url.Values{"callback_type": {"form"}, "callback_url": {details.ReturnURL}}.Encode()
	}
	return action
}

func qrAction(r report, _ operation.Details) operation.NextAction {
	content, image := r.QRString.Code(), cmp.Or(r.link("generate-qr-code"), r.link("generate-qr-code-v2"))
	return actionIf(content != "" || image != "", operation.NextAction{Type: operation.ActionQR, QRString: content, QRURL: image})
}

// walletAction prefers the app's deeplink. It also keeps GoPay's QR code, for a payer at a desktop computer.
func walletAction(r report, details operation.Details) operation.NextAction {
	qr := qrAction(r, details)
	if deeplink := r.link("deeplink-redirect"); deeplink != "" {
		return operation.NextAction{Type: operation.ActionRedirect, URL: deeplink, QRURL: qr.QRURL}
	}
	return qr
}

func transferAction(r report, details operation.Details) operation.NextAction {
	method := details.Method
	var number string
	if method.Bank == "permata" {
		number = r.PermataVANumber.Code()
	}
	for _, account := range r.VANumbers {
		if account.Bank.Lower() == method.Bank {
			number = cmp.Or(number, account.Number.Code())
		}
	}
	return actionIf(number != "", operation.NextAction{Type: operation.ActionBankTransfer, Bank: method.Bank, AccountNumber: number})
}

func billAction(r report, _ operation.Details) operation.NextAction {
	biller, key := r.BillerCode.Code(), r.BillKey.Code()
	return actionIf(biller != "" && key != "", operation.NextAction{Type: operation.ActionBill, BillerCode: biller, BillKey: key})
}

func storeAction(r report, _ operation.Details) operation.NextAction {
	code := r.PaymentCode.Code()
	return actionIf(code != "", operation.NextAction{Type: operation.ActionStore, PaymentCode: code})
}

// inAppAction needs nothing from the reply, because OVO pushes the request to the payer's phone.
func inAppAction(report, operation.Details) operation.NextAction {
	return operation.NextAction{Type: operation.ActionApproveInApp}
}

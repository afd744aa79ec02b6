package midtrans

import (
	"cmp"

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

// offer returns the action only if the payer has what it needs.
func offer(usable bool, action operation.NextAction) operation.NextAction {
	if !usable {
		return operation.NextAction{}
	}
	return action
}

func redirectAction(r report, _ operation.Method) operation.NextAction {
	url := r.RedirectURL.Code()
	return offer(url != "", operation.NextAction{Type: operation.ActionRedirect, URL: url})
}

func qrAction(r report, _ operation.Method) operation.NextAction {
	content, url := r.QRString.Code(), cmp.Or(r.link("generate-qr-code"), r.link("generate-qr-code-v2"))
	return offer(content != "" || url != "", operation.NextAction{Type: operation.ActionQR, QRString: content, QRURL: url})
}

// walletAction prefers the app's deeplink, and keeps GoPay's QR code for a
// payer at a desktop.
func walletAction(r report, method operation.Method) operation.NextAction {
	qr := qrAction(r, method)
	if url := r.link("deeplink-redirect"); url != "" {
		return operation.NextAction{Type: operation.ActionRedirect, URL: url, QRURL: qr.QRURL}
	}
	return qr
}

func transferAction(r report, method operation.Method) operation.NextAction {
	var number string
	if method.Bank == "permata" {
		number = r.PermataVANumber.Code()
	}
	for _, account := range r.VANumbers {
		if account.Bank.Lower() == method.Bank {
			number = cmp.Or(number, account.Number.Code())
		}
	}
	return offer(number != "", operation.NextAction{Type: operation.ActionBankTransfer, Bank: method.Bank, AccountNumber: number})
}

func billAction(r report, _ operation.Method) operation.NextAction {
	biller, key := r.BillerCode.Code(), r.BillKey.Code()
	return offer(biller != "" && key != "", operation.NextAction{Type: operation.ActionBill, BillerCode: biller, BillKey: key})
}

func storeAction(r report, _ operation.Method) operation.NextAction {
	code := r.PaymentCode.Code()
	return offer(code != "", operation.NextAction{Type: operation.ActionStore, PaymentCode: code})
}

// inAppAction needs nothing from the reply: OVO pushes the request to the phone.
func inAppAction(report, operation.Method) operation.NextAction {
	return operation.NextAction{Type: operation.ActionApproveInApp}
}

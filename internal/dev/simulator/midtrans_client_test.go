package simulator_test

import (
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/midtrans/midtrans-go"
	"github.com/midtrans/midtrans-go/coreapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// midtransShop is a merchant that calls the simulator through Midtrans's own Go client.
// The client returns *midtrans.Error and not error, so these tests use Nil in place of NoError.
type midtransShop struct {
	*shop
	api coreapi.Client
}

func newMidtransShop(t *testing.T) *midtransShop {
	t.Helper()
	t.Parallel()
	s := setup(t)
	// Midtrans's hosts are built into the client. This server's HTTP client uses an in-memory network,
	// so it sends every request to this handler, whatever the host is, and it opens no socket.
	server := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host, r.URL.Path = strings.TrimPrefix(s.url, "http://"), simulator.MidtransPath+r.URL.Path
		s.ServeHTTP(w, r)
	}))
	return &midtransShop{shop: s, api: coreapi.Client{
		ServerKey: s.key,
		Env:       midtrans.Sandbox,
		Options:   &midtrans.ConfigOptions{},
		HttpClient: &midtrans.HttpClientImplementation{
			HttpClient: server.Client(),
			Logger:     &midtrans.LoggerImplementation{LogLevel: midtrans.NoLogging},
		},
	}}
}

// chargeRequest adds the order "o-1" of Rp 20,000 to the fields of a channel.
func chargeRequest(channel coreapi.ChargeReq) *coreapi.ChargeReq {
	channel.TransactionDetails = midtrans.TransactionDetails{OrderID: "o-1", GrossAmt: 20_000}
	channel.Items = &[]midtrans.ItemDetails{{ID: "tea", Name: "Tea", Price: 10_000, Qty: 2}}
	channel.CustomerDetails = &midtrans.CustomerDetails{FName: "Sari", Email: "sari@example.com", Phone: "081234567890"}
	return &channel
}

func byCard(details coreapi.CreditCardDetails) coreapi.ChargeReq {
	return coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeCreditCard, CreditCard: &details}
}

func byTransfer(bank midtrans.Bank) coreapi.ChargeReq {
	return coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeBankTransfer, BankTransfer: &coreapi.BankTransferDetails{Bank: bank}}
}

func byStore(store string) coreapi.ChargeReq {
	return coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeConvenienceStore, ConvStore: &coreapi.ConvStoreDetails{Store: store}}
}

func byGoPay() coreapi.ChargeReq { return coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeGopay} }

func (s *midtransShop) create(channel coreapi.ChargeReq) *coreapi.ChargeResponse {
	s.t.Helper()
	reply, err := s.api.ChargeTransaction(chargeRequest(channel))
	require.Nil(s.t, err)
	// The client reports no error for the code 400 inside an HTTP 200.
	require.Empty(s.t, reply.ValidationMessages)
	return reply
}

// read gets the status by order ID and by transaction ID, and requires that the two are equal.
func (s *midtransShop) read(transactionID string) *coreapi.TransactionStatusResponse {
	s.t.Helper()
	byOrder, err := s.api.CheckTransaction("o-1")
	require.Nil(s.t, err)
	byID, err := s.api.CheckTransaction(transactionID)
	require.Nil(s.t, err)
	require.Equal(s.t, byOrder, byID)
	require.Equal(s.t, []string{"o-1", transactionID}, []string{byID.OrderID, byID.TransactionID})
	return byID
}

func (s *midtransShop) nextNotification() *coreapi.TransactionStatusResponse {
	s.t.Helper()
	var notification coreapi.TransactionStatusResponse
	require.NoError(s.t, json.Unmarshal([]byte(s.nextCallback().Raw), &notification))
	return &notification
}

func chargeSummary(r *coreapi.ChargeResponse) string {
	return r.StatusCode + " " + r.TransactionStatus + " " + r.GrossAmount
}

func statusSummary(r *coreapi.TransactionStatusResponse) string {
	return r.StatusCode + " " + r.TransactionStatus + " " + r.GrossAmount
}

// payerFields lists the fields of a reply that tell the payer how to pay, without the empty ones.
func payerFields(r *coreapi.ChargeResponse) string {
	var fields []string
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, name+"="+value)
		}
	}
	for _, account := range r.VaNumbers {
		add(account.Bank, account.VANumber)
	}
	add("permata_va_number", r.PermataVaNumber)
	add("biller", r.BillerCode)
	add("bill", r.BillKey)
	add(r.Store, r.PaymentCode)
	add("qr", r.QRString)
	add("acquirer", r.Acquirer)
	add("redirect", r.RedirectURL)
	for _, action := range r.Actions {
		add(action.Method+" "+action.Name, action.URL)
	}
	return strings.Join(fields, ", ")
}

func TestMidtransClientChargesEachChannelThatWaitsForThePayer(t *testing.T) {
	t.Parallel()
	const qrImages = "GET generate-qr-code=PAGE/qr-code, GET generate-qr-code-v2=PAGE/qr-code-v2"
	// In each case, CODE is the code that the simulator accepts from the payer.
	// PAGE is the payer's page, and API is the transaction's address in the API.
	for name, c := range map[string]struct {
		channel coreapi.ChargeReq
		want    string
	}{
		"bca":     {byTransfer(midtrans.BankBca), "bca=CODE"},
		"bni":     {byTransfer(midtrans.BankBni), "bni=CODE"},
		"bri":     {byTransfer(midtrans.BankBri), "bri=CODE"},
		"cimb":    {byTransfer(midtrans.BankCimb), "cimb=CODE"},
		"permata": {byTransfer(midtrans.BankPermata), "permata_va_number=CODE"},
		"no bank": {coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeBankTransfer}, "permata_va_number=CODE"},
		"mandiri": {coreapi.ChargeReq{
			PaymentType: coreapi.PaymentTypeEChannel, EChannel: &coreapi.EChannelDetail{BillInfo1: "For", BillInfo2: "Tea"},
		}, "biller=70012, bill=CODE"},
		"qris":  {coreapi.ChargeReq{PaymentType: coreapi.PaymentTypeQris}, "qr=CODE, acquirer=gopay, " + qrImages},
		"gopay": {byGoPay(), qrImages + ", GET deeplink-redirect=PAGE, GET get-status=API/status, POST cancel=API/cancel"},
		"shopeepay": {coreapi.ChargeReq{
			PaymentType: coreapi.PaymentTypeShopeepay, ShopeePay: &coreapi.ShopeePayDetails{CallbackUrl: "https://shop.example/done"},
		}, "GET deeplink-redirect=PAGE"},
		"indomaret": {byStore("indomaret"), "indomaret=CODE"},
		"alfamart":  {byStore("alfamart"), "alfamart=CODE"},
		"cimb clicks": {coreapi.ChargeReq{
			PaymentType: coreapi.PaymentTypeCimbClicks, CIMBClicks: &coreapi.CIMBClicksDetails{Desc: "Tea"},
		}, "redirect=PAGE"},
		"klikbca": {coreapi.ChargeReq{
			PaymentType: coreapi.PaymentTypeKlikBca, BCAKlikBCA: &coreapi.BcaKlikBCADetails{Desc: "Tea", UserID: "sari1234"},
		}, "redirect=PAGE"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMidtransShop(t)
			reply := s.create(c.channel)
			id := reply.TransactionID
			assert.Equal(t, "201 pending 20000.00", chargeSummary(reply))
			assert.EqualValues(t, c.channel.PaymentType, reply.PaymentType)
			// The status of a ShopeePay payment is in upper case while it is pending.
			assert.Equal(t, "pending", strings.ToLower(s.read(id).TransactionStatus))
			assert.Equal(t, "nothing", s.ledger())

			base := s.url + simulator.MidtransPath
			values := strings.NewReplacer("CODE", s.pay("o-1").Code, "PAGE", base+wire.PayerPath+id, "API", base+"/v2/"+id)
			assert.Equal(t, values.Replace(c.want), payerFields(reply))

			paid := s.read(id)
			assert.Equal(t, "200 settlement 20000.00", statusSummary(paid))
			assert.Equal(t, "2027-03-04 09:15:00", paid.SettlementTime)
			assert.Equal(t, reply.VaNumbers, paid.VaNumbers)
			assert.Equal(t, []string{reply.PermataVaNumber, reply.BillKey, reply.PaymentCode},
				[]string{paid.PermataVaNumber, paid.BillKey, paid.PaymentCode})
			assert.Equal(t, "charge 20000", s.ledger())
		})
	}
}

func TestMidtransClientChargesOVOWithAMap(t *testing.T) {
	s := newMidtransShop(t)
	// The client's typed request has no field for OVO.
	reply, err := s.api.ChargeTransactionWithMap(&coreapi.ChargeReqWithMap{
		"payment_type":        "ovo",
		"transaction_details": midtrans.TransactionDetails{OrderID: "o-1", GrossAmt: 20_000},
		"ovo":                 map[string]string{"payer_phone_number": "081234567890"},
	})
	require.Nil(t, err)
	assert.Equal(t, "pending", reply["transaction_status"])
	assert.Equal(t, "200 settlement 20000.00", statusSummary(s.read(s.pay("o-1").ID)))
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestMidtransClientChargesACard(t *testing.T) {
	t.Parallel()
	for token, want := range map[string]struct{ summary, fraud, bankCode, ledger string }{
		"tok":       {"200 capture 20000.00", "accept", "00", "charge 20000"},
		"deny":      {"202 deny 20000.00", "accept", "05", "nothing"},
		"fraud":     {"202 deny 20000.00", "deny", "", "nothing"},
		"challenge": {"201 capture 20000.00", "challenge", "00", "hold 20000"},
	} {
		t.Run(token, func(t *testing.T) {
			s := newMidtransShop(t)
			reply := s.create(byCard(coreapi.CreditCardDetails{TokenID: token}))
			assert.Equal(t, want.summary, chargeSummary(reply))
			assert.Equal(t, want.fraud, reply.FraudStatus)
			assert.Equal(t, want.bankCode, reply.ChannelResponseCode)
			assert.Equal(t, "48111111-1114", reply.MaskedCard)
			assert.Equal(t, want.summary, statusSummary(s.read(reply.TransactionID)))
			assert.Equal(t, want.ledger, s.ledger())
		})
	}
}

func TestMidtransClientChargesACardWith3DS(t *testing.T) {
	s := newMidtransShop(t)
	reply := s.create(byCard(coreapi.CreditCardDetails{TokenID: "tok", Authentication: true}))
	assert.Equal(t, "201 pending 20000.00", chargeSummary(reply))
	assert.Contains(t, reply.RedirectURL, reply.TransactionID)
	assert.Equal(t, "nothing", s.ledger())

	s.pay("o-1")
	paid := s.read(reply.TransactionID)
	assert.Equal(t, "200 capture 20000.00", statusSummary(paid))
	assert.Equal(t, []string{"05", "2"}, []string{paid.Eci, paid.ThreeDsVersion})
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestMidtransClientCapturesPartOfAnAuthorization(t *testing.T) {
	s := newMidtransShop(t)
	held := s.create(byCard(coreapi.CreditCardDetails{TokenID: "tok", Type: "authorize"}))
	assert.Equal(t, "200 authorize 20000.00", chargeSummary(held))

	// The client holds this amount as a float, and the simulator refuses decimals.
	request := &coreapi.CaptureReq{TransactionID: held.TransactionID, GrossAmt: 15_000}
	captured, err := s.api.CaptureTransaction(request)
	require.Nil(t, err)
	assert.Equal(t, "200 capture 15000.00", chargeSummary(captured))
	assert.Equal(t, "200 capture 15000.00", statusSummary(s.read(held.TransactionID)))

	_, err = s.api.CaptureTransaction(request)
	require.NotNil(t, err)
	assert.Equal(t, 412, err.StatusCode)
	assert.Equal(t, "hold 20000, charge 15000", s.ledger())
}

func TestMidtransClientCancels(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		channel coreapi.ChargeReq
		ledger  string
	}{
		"pending":    {byGoPay(), "nothing"},
		"authorized": {byCard(coreapi.CreditCardDetails{TokenID: "tok", Type: "authorize"}), "hold 20000, release 20000"},
		"captured":   {byCard(coreapi.CreditCardDetails{TokenID: "tok"}), "charge 20000, reversal 20000"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMidtransShop(t)
			id := s.create(c.channel).TransactionID
			canceled, err := s.api.CancelTransaction("o-1")
			require.Nil(t, err)
			assert.Equal(t, "200 cancel 20000.00", chargeSummary(canceled))
			assert.Equal(t, "cancel", s.read(id).TransactionStatus)
			assert.Equal(t, c.ledger, s.ledger())
		})
	}
}

func TestMidtransClientExpiresAPendingPayment(t *testing.T) {
	s := newMidtransShop(t)
	channel := byTransfer(midtrans.BankBni)
	channel.CustomExpiry = &coreapi.CustomExpiry{ExpiryDuration: 90}
	reply := s.create(channel)
	assert.Equal(t, "2027-03-04 10:45:00", reply.ExpiryTime)

	expired, err := s.api.ExpireTransaction(reply.TransactionID)
	require.Nil(t, err, "the code 407 is a success")
	assert.Equal(t, "407 expire 20000.00", chargeSummary(expired))
	assert.Equal(t, "407 expire 20000.00", statusSummary(s.read(reply.TransactionID)))
	assert.Equal(t, "nothing", s.ledger())
}

func TestMidtransClientRefundsOnceForEachKey(t *testing.T) {
	s := newMidtransShop(t)
	id := s.create(byGoPay()).TransactionID
	s.pay("o-1")
	request := &coreapi.RefundReq{RefundKey: "r1", Amount: 7_000, Reason: "Damaged"}
	first, err := s.api.RefundTransaction("o-1", request)
	require.Nil(t, err)
	assert.Equal(t, []string{"200", "partial_refund", "7000.00", "r1"},
		[]string{first.StatusCode, first.TransactionStatus, first.RefundAmount, first.RefundKey})
	assert.Positive(t, first.RefundChargebackID)

	// A repeated key gets the first reply and 406 in turn.
	repeated, err := s.api.RefundTransaction(id, request)
	require.Nil(t, err)
	assert.Equal(t, first, repeated)
	_, err = s.api.RefundTransaction(id, request)
	require.NotNil(t, err)
	assert.Equal(t, 406, err.StatusCode)
	assert.Equal(t, "charge 20000, refund 7000", s.ledger())

	s.advance(time.Second)
	rest, err := s.api.DirectRefundTransaction(id, &coreapi.RefundReq{RefundKey: "r2", Amount: 13_000})
	require.Nil(t, err)
	status := s.read(id)
	assert.Equal(t, []string{"refund", "20000.00"}, []string{status.TransactionStatus, status.RefundAmount})
	require.Len(t, status.Refunds, 2)
	assert.Equal(t, []coreapi.RefundDetails{{
		RefundChargebackID: first.RefundChargebackID, RefundChargebackUUID: status.Refunds[0].RefundChargebackUUID,
		RefundKey: "r1", RefundAmount: "7000.00", Reason: "Damaged", RefundMethod: "online",
		CreatedAt: "2027-03-04 09:15:00", BankConfirmedAt: "2027-03-04 09:15:01",
	}, {
		RefundChargebackID: rest.RefundChargebackID, RefundChargebackUUID: status.Refunds[1].RefundChargebackUUID,
		RefundKey: "r2", RefundAmount: "13000.00", RefundMethod: "online", CreatedAt: "2027-03-04 09:15:01",
	}}, status.Refunds)
	assert.NotEqual(t, status.Refunds[0].RefundChargebackUUID, status.Refunds[1].RefundChargebackUUID)
	assert.Equal(t, "charge 20000, refund 7000, refund 13000", s.ledger())
}

func TestMidtransClientGetsANewKeyForARefundWithoutOne(t *testing.T) {
	s := newMidtransShop(t)
	id := s.create(byGoPay()).TransactionID
	s.pay("o-1")
	first, err := s.api.RefundTransaction(id, &coreapi.RefundReq{Amount: 3_000})
	require.Nil(t, err)
	second, err := s.api.RefundTransaction(id, &coreapi.RefundReq{Amount: 3_000})
	require.Nil(t, err)
	assert.NotEqual(t, first.RefundKey, second.RefundKey)
	repeated, err := s.api.RefundTransaction(id, &coreapi.RefundReq{RefundKey: first.RefundKey, Amount: 3_000})
	require.Nil(t, err)
	assert.Equal(t, first, repeated)

	refunds := s.read(id).Refunds
	require.Len(t, refunds, 2)
	assert.Equal(t, []string{first.RefundKey, second.RefundKey}, []string{refunds[0].RefundKey, refunds[1].RefundKey})
	assert.Equal(t, "charge 20000, refund 3000, refund 3000", s.ledger())
}

func TestMidtransClientReportsErrorsInBothStyles(t *testing.T) {
	t.Parallel()
	for _, style := range []simulator.ErrorStyle{simulator.ErrorsInBody, simulator.ErrorsAsStatus} {
		t.Run(string(style), func(t *testing.T) {
			s := newMidtransShop(t)
			require.NoError(t, s.Configure(s.key, simulator.Settings{Errors: style}))
			s.create(byGoPay())
			s.pay("o-1")
			// The client also returns an error for a reply that it cannot decode, so check the decoded code too.
			refused := func(want int, decoded string, err *midtrans.Error) {
				t.Helper()
				require.NotNil(t, err)
				assert.Equal(t, want, err.StatusCode)
				assert.Equal(t, fmt.Sprint(want), decoded)
			}

			duplicate, err := s.api.ChargeTransaction(chargeRequest(byGoPay()))
			refused(406, duplicate.StatusCode, err)
			unknown, err := s.api.CheckTransaction("o-2")
			refused(404, unknown.StatusCode, err)
			settled, err := s.api.CancelTransaction("o-1")
			refused(412, settled.StatusCode, err)
			tooMuch, err := s.api.RefundTransaction("o-1", &coreapi.RefundReq{RefundKey: "r1", Amount: 20_001})
			refused(414, tooMuch.StatusCode, err)
			s.api.ServerKey = "wrong-key"
			stranger, err := s.api.RefundTransaction("o-1", &coreapi.RefundReq{RefundKey: "r2", Amount: 1_000})
			refused(401, stranger.StatusCode, err)
			assert.Equal(t, "charge 20000", s.ledger())
		})
	}
}

func TestMidtransClientRepeatsAChargeWithAnIdempotencyKey(t *testing.T) {
	s := newMidtransShop(t)
	s.api.Options.SetPaymentIdempotencyKey("k1")
	channel := byCard(coreapi.CreditCardDetails{TokenID: "tok"})
	first := s.create(channel)
	assert.Equal(t, first, s.create(channel))
	assert.Equal(t, "charge 20000", s.ledger())
}

func TestMidtransClientDecodesNotifications(t *testing.T) {
	s := newMidtransShop(t)
	s.api.Options.SetPaymentOverrideNotification(s.callbackURL)
	channel := byTransfer(midtrans.BankBni)
	channel.CustomField1, channel.Metadata = new("gift"), map[string]string{"cart": "c-9"}
	reply := s.create(channel)
	assert.Equal(t, "201 pending 20000.00", statusSummary(s.nextNotification()))

	s.pay("o-1")
	paid := s.nextNotification()
	assert.Equal(t, "200 settlement 20000.00", statusSummary(paid))
	assert.Equal(t, reply.TransactionID, paid.TransactionID)
	assert.Equal(t, reply.VaNumbers, paid.VaNumbers)
	assert.Equal(t, []coreapi.PaymentAmount{{PaidAt: "2027-03-04 09:15:00", Amount: "20000.00"}}, paid.PaymentAmounts)
	assert.Equal(t, "gift", paid.CustomField1)
	assert.Equal(t, map[string]any{"cart": "c-9"}, paid.Metadata)
	// The client has no function that checks a signature.
	signature := sha512.Sum512([]byte(paid.OrderID + paid.StatusCode + paid.GrossAmount + s.key))
	assert.Equal(t, fmt.Sprintf("%x", signature), paid.SignatureKey)
}

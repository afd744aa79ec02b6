package test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// unreadable lists what is wrong with the layout of the page that is open.
const unreadable = `() => {
	const faults = [], screen = document.documentElement.clientWidth
	if (document.documentElement.scrollWidth > screen) faults.push("the page scrolls sideways")
	for (const box of document.querySelectorAll(".card"))
		if (box.scrollWidth > box.clientWidth) faults.push("a card overflows: " + box.innerText.slice(0, 40))
	for (const label of document.querySelectorAll("svg text")) {
		const {height, left, right} = label.getBoundingClientRect()
		if (height < 11 || left < 0 || right > screen) faults.push("a label is tiny or cut off: " + label.textContent)
	}
	const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT)
	while (texts.nextNode())
		for (const word of texts.currentNode.data.matchAll(/(?<!\S)\w{2,30}(?!\S)/g)) {
			const range = new Range()
			range.setStart(texts.currentNode, word.index)
			range.setEnd(texts.currentNode, word.index + word[0].length)
			if (new Set([...range.getClientRects()].map(r => r.top)).size > 1) faults.push("a word is broken: " + word[0])
		}
	return faults.join("\n")
}`

const inView = `() => { const {top, bottom} = this.getBoundingClientRect(); return top >= 0 && bottom <= innerHeight }`

// inspect checks the page that is open, and saves a picture of it if that was asked for.
func (s *shop) inspect(page *rod.Page, name string, wholePage bool) {
	s.t.Helper()
	assert.Empty(s.t, page.MustEval(unreadable).Str(), name)
	if *screenshots == "" {
		return
	}
	image, err := page.Screenshot(wholePage, &proto.PageCaptureScreenshot{})
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
}

// everyPage gives the shop ordinary and awkward records, and returns the console's pages by name.
func (s *shop) everyPage() (pages map[string]string, unresolved []string) {
	s.sql("UPDATE tenants SET name = 'PT Contoh Jaya Sentosa Abadi <Cabang Surabaya>' WHERE id = $1", s.ID)
	s.sql(`
		INSERT INTO daily_counts SELECT $1, current_date - age, outcome, 40000 * (5 + age * n * 7 % 11) / n / n
		FROM generate_series(1, 29) age,
			unnest('{accepted,replayed,duplicate_callback,in_use,order_conflict,mismatched}'::text[]) WITH ORDINALITY o (outcome, n)`, s.ID)

	order := merchant.NewOrder("INV/2027/0042", merchant.Card("saved-card"))
	order.Amount, order.Capture, order.Description = "500000", "manual", "Kamar deluxe, 2 malam"
	order.Customer = merchant.Customer{Name: "Sari Dewi", Email: "sari.dewi@example.com", Phone: "+6281234567890"}
	s.order(order.OrderID, merchant.Card("deny"))
	captured := s.send(order.Pay("hold").Waiting(60), http.StatusCreated).ID
	s.send(merchant.Capture(captured, "200000", "capture").Waiting(60), http.StatusOK)
	s.act(stack.Simulator.Settle, captured)
	refund := s.await(s.accepted(merchant.Refund{PaymentID: captured, Amount: "50000", Reason: "One night less"}.Send("refund")), "succeeded").ID

	order = merchant.NewOrder("<b>طلب</b>-"+strings.Repeat("W", 150), merchant.VirtualAccount("mandiri"))
	order.Amount, order.Description = "9999999999", strings.Repeat("x", 300)
	awkward := s.send(order.Pay("awkward").Waiting(60), http.StatusCreated).ID
	s.flag(awkward, "overdue")
	disputed := s.paidLate()
	s.act(stack.Simulator.Dispute, disputed)
	s.console("/operations/"+disputed+"/recheck", url.Values{}, http.StatusSeeOther)
	lost := merchant.Attempt{Reference: "pay_" + strings.Repeat("d", 26) + "-1", TransactionID: "0f8e6c1a-52b7-4d0e-9a43-7c1d2b5e8f60"}
	s.callBack(merchant.Payment{Attempts: []merchant.Attempt{lost}}, "200", "settlement", s.ServerKey, http.StatusOK)
	payout := shopAt(s.t, "xendit").accepted(merchant.NewPayout("WD/2027/0007").Send("payout"))
	unresolved = s.outage("INV/2027/0051", "INV/2027/0052", "INV/2027/0053", "INV/2027/0054", "INV/2027/0055", "INV/2027/0056")
	stripe := s.addAccount("stripe", 9)
	contested := stripe.paidInDollars("INV/2027/0060", nil)
	stripe.seenDashboardRefund(contested, 10_50)
	stripe.seenDispute(contested, 30_00)
	stripe.insertDifference(contested)

	own := "?tenant=" + s.ID
	return map[string]string{
		"search-start": "/", "search": "/" + own + "&q=inv+2027+0042", "search-awkward": "/?q=" + awkward + "+" + captured + "+" + disputed,
		"search-callback": "/" + own + "&q=ref+" + lost.TransactionID, "search-nothing": "/?q=" + strings.Repeat("y", 200),
		"status": "/operations" + own, "review": "/review" + own, "conflicts": "/conflicts" + own, "trouble": "/review?tenant=" + strings.Repeat("z", 200),
		"payment": "/operations/" + captured, "payment-awkward": "/operations/" + awkward, "payment-disputed": "/operations/" + disputed,
		"refund": "/operations/" + refund, "payout": "/operations/" + payout, "payment-books": "/operations/" + contested,
		"books": "/books" + own + "&time_zone=Asia/Jakarta", "books-start": "/books",
	}, unresolved
}

func TestBrowserShowsEveryPageReadablyOnAPhoneAndADesktop(t *testing.T) {
	s := parallelShop(t)
	pages, unresolved := s.everyPage()
	page := s.browse(390, 844)
	widths := []int{390, 1280}
	for name, path := range pages {
		page.MustNavigate(stack.ConsoleURL + path).MustWaitLoad()
		page.MustEval(`() => document.querySelector(".plot + details")?.setAttribute("open", "")`)
		for _, width := range widths {
			s.inspect(page.MustSetViewport(width, 844, 1, false), fmt.Sprint(name, "-", width), true)
		}
	}

	for i, width := range widths {
		page.MustSetViewport(width, 844, 1, false)
		named := func(name string) string { return fmt.Sprint(name, "-", width) }

		// The form is far down the queue, and its refusal must be seen with it.
		page.MustNavigate(stack.ConsoleURL + pages["review"]).MustWaitLoad()
		card := "#" + unresolved[len(unresolved)-1]
		page.MustElement(card + " summary").MustClick()
		page.MustElement(card + " [name=outcome]").MustSelect("failed")
		page.MustElement(card + " [name=reason]").MustInput(" ")
		follow(page.MustElement(card + " .resolve button"))
		page.MustElement(card + " [role=alert]").MustWait(inView)
		page.MustElement(card + " [name=reason]").MustWait(inView)
		s.inspect(page, named("review-refusal"), false)

		page.MustNavigate(stack.ConsoleURL + pages["review"]).MustWaitLoad()
		ticked := unresolved[2*i : 2*i+2]
		for _, id := range ticked {
			page.MustElement("#" + id + " [name=tick]").MustClick()
		}
		page.MustElement(".together summary").MustClick()
		page.MustElement("#together [name=outcome]").MustSelect("failed")
		page.MustElement("#together [name=reason]").MustInput("Not in the gateway's dashboard")
		s.inspect(page, named("review-together"), false)
		follow(page.MustElement("#together button"))
		assert.Equal(t, "2 of 2 resolved", page.MustElement(".together h2").MustText())
		assert.Equal(t, "failed", s.payment(ticked[1]).Status)
		s.inspect(page, named("review-results"), false)
	}

	page.MustEval(`() => { document.querySelector("main").style.width = "120px" }`)
	assert.Contains(t, page.MustEval(unreadable).Str(), "a word is broken", "the check notices a squeezed page")
}

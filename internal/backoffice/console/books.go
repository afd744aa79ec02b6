package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/backoffice/export"
	"github.com/sekali/sekali/internal/backoffice/statement"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// maxBookDays bounds the work of one page.
const maxBookDays = 366

// bookSelection is the period and the account that the URL selects. The page and its download share it, so that they agree.
type bookSelection struct {
	export.Entries
	// FirstDay and LastDay are dates as the form has them. The period includes both.
	FirstDay, LastDay string
	Accounts          []store.RoutingAccount
}

type booksPage struct {
	bookSelection
	Statements []statementTable
	Disputes   []resource.Dispute
	// Differences has the first of the period's open differences, and Unmatched counts them all.
	Differences []store.Difference
	Unmatched   int
}

type statementTable struct {
	Currency money.Currency
	Lines    []statementLine
}

type statementLine struct {
	Name, Amount string
	Total        bool
}

func (l statementLine) hasFraction() bool { return strings.Contains(l.Amount, ".") }

func tableOf(s statement.Statement) statementTable {
	line := func(name string, minor int64, total bool) statementLine {
		return statementLine{name, money.Money{Minor: minor, Currency: s.Currency}.Decimal(), total}
	}
	table := statementTable{s.Currency, []statementLine{
		line("Gross", s.Gross, false), line("Refunds", s.Refunds, false), line("Disputes", s.Disputes, false),
		line("Fees", s.Fees, false), line("Tax", s.Tax, false), line("Net", s.Net(), true),
		line("Payouts", s.Payouts, false), line("Withdrawals", s.Withdrawals, false), line("Other adjustments", s.Adjustments, false),
		line("Change in gateway balance", s.BalanceChange(), true),
	}}
	// If one line has a fraction, all lines show one, so that the digits line up.
	if slices.ContainsFunc(table.Lines, statementLine.hasFraction) {
		for i, line := range table.Lines {
			if !line.hasFraction() {
				table.Lines[i].Amount += "." + strings.Repeat("0", s.Currency.Exponent())
			}
		}
	}
	return table
}

func (c console) books(w http.ResponseWriter, r *http.Request, f frame) (err error) {
	if len(f.Tenants) == 1 {
		f.Tenant = f.Tenants[0].ID
	}
	var p booksPage
	if p.bookSelection, err = c.selectBooks(r, f.Tenant); err != nil {
		return err
	}
	f.Title, f.Tab, f.Zone = "Books", "books", p.Zone.String()
	if f.Tenant == "" { // A sum over tenants would add sandbox money to live money.
		return render(w, "books.html", f, p)
	}
	ctx := r.Context()
	statements, err := statement.Read(ctx, c.Store, p.Tenant, p.Account, p.From, p.Until)
	if err != nil {
		return err
	}
	for _, each := range statements {
		p.Statements = append(p.Statements, tableOf(each))
	}
	if p.Disputes, err = c.Reviews.Disputes(ctx, p.Tenant, p.Account, operation.DisputeOpen); err != nil {
		return err
	}
	if p.Differences, p.Unmatched, err = c.Store.OpenDifferences(ctx, p.Tenant, p.Account, p.From, p.Until, pageSize); err != nil {
		return err
	}
	return render(w, "books.html", f, p)
}

func (c console) downloadEntries(w http.ResponseWriter, r *http.Request, f frame) error {
	selection, err := c.selectBooks(r, f.Tenant)
	if err != nil {
		return err
	}
	return selection.Download(r.Context(), c.Store, w)
}

// selectBooks reads the selection from the URL. The default period is the present month.
func (c console) selectBooks(r *http.Request, tenant string) (s bookSelection, err error) {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	if s.Zone, err = export.ParseZone(field("time_zone")); err != nil {
		return s, err
	}
	s.FirstDay = cmp.Or(field("from"), c.Committer.Now().In(s.Zone).Format("2006-01")+"-01")
	if s.From, err = parseDay("from", s.FirstDay, s.Zone); err != nil {
		return s, err
	}
	s.LastDay = cmp.Or(field("to"), s.From.AddDate(0, 1, -s.From.Day()).Format(time.DateOnly))
	last, err := parseDay("to", s.LastDay, s.Zone)
	if err != nil {
		return s, err
	}
	if s.Until = last.AddDate(0, 0, 1); last.Before(s.From) || s.Until.After(s.From.AddDate(0, 0, maxBookDays)) {
		return s, problem.New(problem.InvalidRequest, "the period must end on or after its first day, and have at most %d days", maxBookDays)
	}
	s.Tenant, s.Account = tenant, field("account")
	if s.Accounts, err = c.Store.RoutingAccounts(r.Context(), tenant); err != nil {
		return s, err
	}
	if s.Account != "" && !slices.ContainsFunc(s.Accounts, func(a store.RoutingAccount) bool { return a.ID == s.Account }) {
		return s, problem.New(problem.NotFound, "this tenant has no gateway account %q", s.Account)
	}
	return s, nil
}

func parseDay(name, text string, zone *time.Location) (time.Time, error) {
	day, err := time.ParseInLocation(time.DateOnly, text, zone)
	if err != nil {
		return day, problem.Invalid(name, "must be a date such as 2027-01-31")
	}
	return day, nil
}

package paypal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

const (
	searchPath     = "/v1/reporting/transactions"
	searchPageSize = "500"
	// longestSearch is the longest period that one search may cover, in seconds.
	longestSearch = int64(31 * day / time.Second)
	cursorFormat  = "%d-%d-%d"
)

// search is one page of the transactions in a window of time. The window is in Unix seconds, and includes both of its ends.
type search struct{ start, end, page int64 }

// searchFrom returns the first page of the longest window that PayPal allows.
func searchFrom(start int64, until time.Time) search {
	return search{start: start, end: min(start+longestSearch-1, until.Unix()), page: 1}
}

func (s search) cursor() string { return fmt.Sprintf(cursorFormat, s.start, s.end, s.page) }

func (s search) request() request {
	text := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
	query := url.Values{
		"start_date": {text(s.start)}, "end_date": {text(s.end)}, "page": {strconv.FormatInt(s.page, 10)}, "page_size": {searchPageSize},
	}
	return request{method: http.MethodGet, path: searchPath + "?" + query.Encode()}
}

// ReadSettlement implements gateway.SettlementReader with Transaction Search. The cursor names a window and a page in it.
func (c *client) ReadSettlement(ctx context.Context, from, until time.Time, cursor string) (gateway.SettlementPage, error) {
	s := searchFrom(from.Unix(), until)
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, cursorFormat, &s.start, &s.end, &s.page); err != nil {
			return gateway.SettlementPage{}, fmt.Errorf("%q is not a cursor of PayPal's report", cursor)
		}
	}
	response, err := c.repeatableRoundTrip(ctx, s.request())
	rejected, isRejection := errors.AsType[*rejection](err)
	switch {
	case isRejection && rejected.Name == "RESULTSET_TOO_LARGE" && s.start < s.end:
		// One search may find at most 10,000 transactions, so try again with half of the window.
		return gateway.SettlementPage{Next: search{start: s.start, end: (s.start + s.end) / 2, page: 1}.cursor()}, nil
	case isRejection && rejected.Status == http.StatusNotFound && strings.Contains(rejected.Detail, "start date is not available"):
		// The report lags, and has not reached this window yet.
		return gateway.SettlementPage{CompleteUntil: time.Unix(s.start, 0).UTC()}, nil
	case err != nil:
		return gateway.SettlementPage{}, err
	}
	return s.read(response, until)
}

func (s search) read(response gateway.Response, until time.Time) (gateway.SettlementPage, error) {
	found, err := wire.Decode[struct {
		Details []struct {
			Info transactionInfo `json:"transaction_info"`
		} `json:"transaction_details"`
		Refreshed  wire.Text `json:"last_refreshed_datetime"`
		TotalPages *int64    `json:"total_pages"`
	}](response.Body)
	if err != nil || found.TotalPages == nil || found.Details == nil && *found.TotalPages > 0 {
		return gateway.SettlementPage{}, response.Unreadable()
	}
	page := gateway.SettlementPage{CompleteUntil: searchTime(found.Refreshed)}
	for _, detail := range found.Details {
		if !detail.Info.movesMoney() {
			continue
		}
		row, err := detail.Info.row()
		if err != nil {
			return gateway.SettlementPage{}, fmt.Errorf("transaction %q at PayPal: %w", gateway.Clean(string(detail.Info.ID)), err)
		}
		page.Rows = append(page.Rows, row)
	}
	switch {
	case s.page < *found.TotalPages:
		page.Next = search{start: s.start, end: s.end, page: s.page + 1}.cursor()
	case s.end < min(until.Unix(), cmp.Or(page.CompleteUntil, until).Unix()):
		page.Next = searchFrom(s.end+1, until).cursor()
	}
	return page, nil
}

// searchTime accepts RFC 3339, which PayPal's specification promises, and the zone without a colon that its examples show.
func searchTime(text wire.Text) time.Time {
	return text.Time(time.UTC, time.RFC3339, "2006-01-02T15:04:05-0700")
}

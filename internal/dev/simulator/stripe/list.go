package stripe

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// searchLag is how far behind Stripe says its search may be on a normal day.
const searchLag = time.Minute

var searchPattern = regexp.MustCompile(`^metadata\[['"]ref['"]\]:['"](.+)['"]$`)

func (o object) id() string { return o.ID }

type page[T any] struct {
	Object   string `json:"object"`
	Data     []T    `json:"data"`
	HasMore  bool   `json:"has_more"`
	NextPage string `json:"next_page,omitempty"`
}

func (f *form) limit() int {
	limit := cmp.Or(f.number("limit"), 10)
	f.require(limit <= 100, "", "limit", "limit must be from 1 to 100.")
	return int(limit)
}

type identified interface{ id() string }

func listPage[T identified](items []T, after string, limit int) page[T] {
	p := page[T]{Object: "list"}
	p.Data, p.HasMore = wire.Page(items, T.id, after, limit)
	return p
}

func listReply[T identified](items []T, after string, limit int) engine.Reply {
	return wire.JSON(http.StatusOK, "", listPage(items, after, limit))
}

func listParts[T identified](in wire.Incoming, parts func(view) []T) engine.Request {
	f := readForm(in).only("payment_intent charge limit starting_after")
	prefix, id := f.owner()
	limit := f.limit()
	return f.on(engine.CallStatus, prefix, id, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		return listReply(parts(v), f.Get("starting_after"), limit)
	})
}

func (f *form) intents(b *engine.Book, records []*engine.Record, delay time.Duration) []intentBody {
	return wire.Listed(b, records, delay, func(terms engine.Terms, t engine.Transaction) intentBody {
		return f.view(terms, t).intent()
	})
}

func listIntents(in wire.Incoming) engine.Request {
	f := readForm(in).only("created limit starting_after")
	from, to, limit := f.number("created[gte]"), f.number("created[lte]"), f.limit()
	return f.request(engine.CallStatus, "", func(b *engine.Book) engine.Reply {
		records := slices.DeleteFunc(b.ByReference(""), func(r *engine.Record) bool {
			created := r.Versions[0].CreatedAt.Unix()
			return created < from || (to > 0 && created > to)
		})
		return listReply(f.intents(b, records, b.Settings().ListDelay), f.Get("starting_after"), limit)
	})
}

func searchIntents(in wire.Incoming) engine.Request {
	f := readForm(in).only("query limit page")
	var reference string
	if match := searchPattern.FindStringSubmatch(f.Get("query")); match != nil {
		reference = match[1]
	}
	f.require(reference != "", "", "query", "Only metadata['ref']:'…' is simulated.")
	limit := f.limit()
	return f.request(engine.CallStatus, reference, func(b *engine.Book) engine.Reply {
		found := f.intents(b, b.ByReference(reference), max(searchLag, b.Settings().ListDelay))
		p := page[intentBody]{Object: "search_result"}
		if p.Data, p.HasMore = wire.Page(found, intentBody.id, f.Get("page"), limit); p.HasMore {
			p.NextPage = p.Data[limit-1].ID
		}
		return wire.JSON(http.StatusOK, "", p)
	})
}

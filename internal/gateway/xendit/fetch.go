package xendit

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/wire"
)

var errTruncated = errors.New("the list is too long to be sure of")

// withNamed adds the objects that the query names, as fetched by ID, to those
// listed. A list can lag, so the fetched copy wins.
func (c *client) withNamed(ctx context.Context, listed []object, collection string, query gateway.Query) ([]object, error) {
	objects, err := c.fetchEach(ctx, collection, slices.Concat(query.Known, query.Claimed), query.Reference)
	if err != nil {
		return nil, err
	}
	for _, o := range listed {
		if !slices.ContainsFunc(objects, func(other object) bool { return other.idIn(collection) == o.idIn(collection) }) {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (o object) idIn(collection string) wire.Text {
	switch collection {
	case requestsPath:
		return o.RequestID
	case paymentsPath:
		return o.PaymentID
	default:
		return o.ID
	}
}

// fetchEach returns those of the IDs that exist and belong to the reference.
// A callback can claim any ID, and a bad one must not hide the others.
func (c *client) fetchEach(ctx context.Context, collection string, ids []string, reference string) ([]object, error) {
	var objects []object
	for i, id := range ids {
		path, err := pathOf(collection, id)
		if err != nil || slices.Contains(ids[:i], id) {
			continue
		}
		o, err := c.ask(ctx, c.request(http.MethodGet, path), "")
		refused, _ := errors.AsType[*refusal](err)
		switch {
		case refused != nil && refused.status == http.StatusNotFound && refused.code == "DATA_NOT_FOUND":
		case refused != nil && refused.status == http.StatusBadRequest && refused.code == "API_VALIDATION_ERROR":
			// The ID is not of this collection's form.
		case err != nil:
			return nil, err
		case string(o.idIn(collection)) != id:
			return nil, errOtherID
		case string(o.Reference) == reference:
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (c *client) listByReference(ctx context.Context, collection, reference string) ([]object, error) {
	return c.list(ctx, collection+"?limit=50&reference_id="+url.QueryEscape(reference), reference)
}

// list returns the objects with exactly our reference. Any refusal, 404
// included, means "cannot tell". With errTruncated come the objects seen.
func (c *client) list(ctx context.Context, path, reference string) ([]object, error) {
	response, err := c.exchange(ctx, c.request(http.MethodGet, path), "")
	if err != nil {
		return nil, err
	}
	// Xendit's guides show a bare array, and its SDK a page.
	page, err := wire.Decode[struct {
		Data    []object `json:"data"`
		HasMore bool     `json:"has_more"`
	}](response.Body)
	if err != nil {
		page.Data, err = wire.Decode[[]object](response.Body)
	}
	if err != nil || page.Data == nil {
		return nil, response.Unreadable()
	}
	ours := slices.DeleteFunc(page.Data, func(o object) bool { return string(o.Reference) != reference })
	if page.HasMore {
		return ours, errTruncated
	}
	return ours, nil
}

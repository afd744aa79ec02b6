package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// tenant is a tenant's ID and its display name, which no other tenant has.
type tenant struct{ ID, Name string }

type tenants []tenant

// shownIDLength is the length of the ID prefix that is shown when two tenants have the same name.
const shownIDLength = len("ten_abcdef")

func tenantsOf(stored []store.Tenant) tenants {
	all, uses := make(tenants, len(stored)), map[string]int{}
	for i, each := range stored {
		all[i] = tenant{each.ID, each.Name}
		if !each.Live {
			all[i].Name += " (sandbox)"
		}
		uses[all[i].Name]++
	}
	for i, each := range all {
		if uses[each.Name] > 1 {
			all[i].Name += " " + each.ID[:min(len(each.ID), shownIDLength)]
		}
	}
	return all
}

func (all tenants) index(id string) int {
	return slices.IndexFunc(all, func(each tenant) bool { return each.ID == id })
}

// Name returns a tenant's display name.
func (all tenants) Name(id string) string {
	if i := all.index(id); i >= 0 {
		return all[i].Name
	}
	return id
}

// pickTenant lists the tenants, and returns the ID of the tenant that the URL selects. It refuses an unknown ID, because the empty
// pages would look like a tenant with no problems.
func (c console) pickTenant(r *http.Request) (tenants, string, error) {
	stored, err := c.Store.Tenants(r.Context())
	if err != nil {
		return nil, "", err
	}
	all, id := tenantsOf(stored), strings.TrimSpace(r.URL.Query().Get("tenant"))
	if id != "" && all.index(id) < 0 {
		return nil, "", problem.New(problem.NotFound, "there is no tenant %q", id)
	}
	return all, id, nil
}

package router

import (
	"slices"
	"strings"
	"testing"
)

func example() *Router[string] {
	r := &Router[string]{}
	for _, route := range []string{
		"GET /", "GET /tables", "GET /tables/livebrokers", "GET /tables/{t}", "DELETE /tables/{t}",
		"GET /tables/{t}/size", "GET /tables/status/{id}/x", "GET /segments/{t}/{s}",
	} {
		method, pattern, _ := strings.Cut(route, " ")
		r.Add(method, pattern, &route)
	}
	return r
}

func TestFind(t *testing.T) {
	r := example()
	for _, c := range []struct{ method, path, want, first string }{
		{"GET", "/", "GET /", ""},
		{"GET", "//tables/", "GET /tables", ""},
		{"GET", "/tables/livebrokers", "GET /tables/livebrokers", ""},
		{"DELETE", "/tables/livebrokers", "DELETE /tables/{t}", "livebrokers"},
		{"GET", "/tables/status/size", "GET /tables/{t}/size", "status"},
		{"GET", "/segments/a%2Fb/c", "GET /segments/{t}/{s}", "a%2Fb"},
		{"GET", "/segments/a", "", ""},
		{"PUT", "/tables", "", ""},
	} {
		var params Params
		got, first := "", ""
		if found := r.Find([]byte(c.method), []byte(c.path), &params); found != nil {
			got, first = *found, string(params[0])
		}
		if got != c.want || first != c.first {
			t.Errorf("%s %s finds %q with %q, want %q with %q", c.method, c.path, got, first, c.want, c.first)
		}
	}
	if got := r.Methods([]byte("/tables/livebrokers")); !slices.Equal(got, []string{"DELETE", "GET"}) {
		t.Errorf("methods are %v", got)
	}
}

func TestFindAllocatesNothing(t *testing.T) {
	r, method, path := example(), []byte("GET"), []byte("/tables/orders/size")
	var params Params
	if n := testing.AllocsPerRun(10, func() { r.Find(method, path, &params) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

package target

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestConnectionTellsAnswersFromFailures(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var query struct{ SQL string }
		_ = json.NewDecoder(r.Body).Decode(&query)
		switch {
		case r.Header.Get("Authorization") != "Bearer key" || query.SQL == "refuse":
			w.WriteHeader(http.StatusForbidden)
		case query.SQL == "hang up":
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, query.SQL)
	}))
	defer server.Close()
	api, err := NewAPI(server.URL, "Bearer key")
	if err != nil {
		t.Fatal(err)
	}
	connection, err := api.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	for _, c := range []struct{ reply, want string }{
		{`{"resultTable":{"rows":[[1]]},"exceptions":[]}`, "true <nil>"},
		{`{"resultTable":{"rows":[]},"exceptions":[]}`, "false <nil>"},
		{`{"resultTable":{"rows":[["\"exceptions\":[]"]]},"exceptions":[{"errorCode":305,"message":"partial"}]}`, "false error 305: partial"},
		{`{}`, "false this is not the reply"},
		{"refuse", "false status 403"},
		{"hang up", "false EOF"},
		{`{"resultTable": {"rows": [["` + strings.Repeat("x", 50_000) + `"]]}, "exceptions": []}`, "true <nil>"},
	} {
		hasRows, err := connection.Send(api.EncodeQuery(c.reply))
		if got := fmt.Sprint(hasRows, err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.60s: got %s, want %s", c.reply, got, c.want)
		}
	}
}

func TestMemoryCgroup(t *testing.T) {
	for memberships, want := range map[string]string{
		"5:cpu:/a\n4:memory:/b/c\n0::/d\n": "/sys/fs/cgroup/memory/b/c",
		"0::/user.slice/a:b\n":             "/sys/fs/cgroup/user.slice/a:b",
	} {
		if got := memoryCgroup(memberships); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

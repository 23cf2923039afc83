package httpapi_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// auditReader returns a function that gives the entries written since its last call, a line for each.
func auditReader(t *testing.T, path string) func() string {
	read := 0
	return func() (entries string) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text[read:])) {
			e := apitest.Decode[map[string]any](t, line)
			entries += fmt.Sprintln(e["event"], e["user"], e["action"], e["tables"], e["status"])
		}
		read = len(text)
		return entries
	}
}

func TestChangesAndDenialsAreAudited(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.log")
	c, latest := guarded(t, httpapi.Options{AuditLog: path}), auditReader(t, path)
	holds(t, latest(), "change root POST /tables payroll 200", "change root POST /ingestFromFile t 200")

	as(c, "reader").Query("SELECT COUNT(*) FROM t")
	as(c, "feeder").Post("/ingest/t", twoRows)
	as(c, "guess-hunter2").Expect(401, "GET", "/tables", "")
	as(c, "reader").Expect(403, "DELETE", "/tables/t", "")
	as(c, "owner").Expect(403, "GET", "/sql?sql="+url.QueryEscape("SELECT 'hunter2' FROM payroll"), "")
	as(c, "owner").Expect(400, "PUT", "/tables/t", "{")
	as(c, "owner").Post("/sql", `{"sql":"DELETE FROM t WHERE city = ?","parameters":["hunter2"]}`)
	as(c, "owner").Query("SHOW TABLES")
	as(c, "reader").Expect(403, "POST", "/sql", `{"sql":"DROP TABLE t"}`)
	as(c, "root").Delete("/tables/payroll?type=offline")
	want := `denied <nil> GET /tables <nil> 401
denied reader DELETE /tables/t t 403
denied owner GET /sql <nil> 403
change owner PUT /tables/t t 400
change owner DELETE t 200
denied reader DROP TABLE t 403
change root DELETE /tables/payroll payroll 200
`
	if got := latest(); got != want {
		t.Errorf("the log has\n%swant\n%s", got, want)
	}
	text, _ := os.ReadFile(path)
	holds(t, string(text), `"type":"offline"`, "you lack the read role on table payroll", `"peer":"127.0.0.1`)
	if strings.Contains(string(text), "hunter2") {
		t.Errorf("the log holds a secret:\n%s", text)
	}

	walk(as(c, "root"), "absent", func(route httpapi.Route, response apitest.Response) {
		exempt := route.ReadOnly || isPublic(route) || strings.HasSuffix(route.Pattern, "/validate") || route.Pattern == "POST /ingest/{table}"
		if entries := latest(); (entries == "") != exempt && response.Status != 403 {
			t.Errorf("%s leaves the entries %q", route.Pattern, entries)
		}
	})
}

func TestAFailedChangeIsAuditedWithoutItsValues(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.log")
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{AuditLog: path}).Client
	script(c,
		"CREATE TABLE t (a INT)", "",
		"INSERT INTO t VALUES ('hunter2')", "error: hunter2",
		"DELETE FROM t WHERE hunter2 = 1", "error: hunter2",
	)
	c.Expect(400, "POST", apitest.IngestPath("t", `{"inputFormat": "csv"}`), "a\nhunter2\n")
	text, _ := os.ReadFile(path)
	holds(t, string(text), `"error":"exception 710"`, `"error":"Bad Request"`)
	if strings.Count(string(text), `"error"`) != 3 || strings.Contains(string(text), "hunter2") {
		t.Errorf("the log holds a value, or lacks a failure:\n%s", text)
	}
}

func TestUsersFollowTheirFile(t *testing.T) {
	t.Parallel()
	path := write(t, filepath.Join(t.TempDir(), "users.yaml"), "users: [{name: before, token: before, role: read}]")
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{UsersFile: path}).Client
	as(c, "before").Get("/tables")
	write(t, path, "users: [{name: after, token: after, role: read}]")
	as(c, "after").AwaitBody("/tables", "tables")
	as(c, "before").Expect(401, "GET", "/tables", "")
}

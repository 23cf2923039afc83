package httpapi_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

const users = `
users:
  - {name: root, token: root, password: sesame, role: admin}
  - {name: reader, token: reader, role: read}
  - {name: feeder, token: feeder, tables: {t: ingest}}
  - {name: owner, token: owner, tables: {t: admin, fresh: admin}}
`

func write(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func as(c apitest.Client, token string) apitest.Client {
	return c.With("Authorization", "Bearer "+token)
}

// guarded returns a client without credentials for a node with users. It has the hybrid tables t and payroll,
// each with the offline segment s.
func guarded(t *testing.T, api httpapi.Options) apitest.Client {
	api.UsersFile = write(t, filepath.Join(t.TempDir(), "users.yaml"), users)
	c := nodetest.Start(t, cluster.Options{}, api).Client
	for _, table := range []string{"t", "payroll"} {
		as(c, "root").CreateTable(schema(table, millisColumn), offline(table, "DAILY"), pushed(table))
		uploadAs(as(c, "root"), table, "s", twoRows)
	}
	return c
}

// walk sends each route a request that is about a table, and that would succeed if it were allowed to.
func walk(c apitest.Client, table string, check func(route httpapi.Route, response apitest.Response)) {
	arguments := url.Values{
		"tableName": {table}, "tableNameWithType": {table + "_OFFLINE"}, "segmentName": {"s"}, "taskname": {"RetentionManager"},
		"sql": {"SELECT * FROM " + table}, "startTimestamp": {"0"}, "endTimestamp": {"9999999999999"}, "state": {"drain"},
	}
	for _, route := range httpapi.Routes() {
		method, path, _ := strings.Cut(route.Pattern, " ")
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.ReplaceAll(path, "{table}", table), "s")
		body := twoRows
		switch strings.Split(path, "/")[1] {
		case "schemas":
			body = schema(table, millisColumn)
		case "tables":
			body = offline(table, "HOURLY")
		case "tableConfigs":
			body = fmt.Sprintf(`{"tableName":%q,"schema":%s,"offline":%s}`, table, schema(table, millisColumn), offline(table, "HOURLY"))
		case "query", "sql":
			body = `{"sql":"SELECT * FROM ` + table + `"}`
		}
		if method == "GET" {
			body = ""
		}
		response, err := c.Send(method, path+"?"+arguments.Encode(), body)
		if err != nil {
			c.T.Fatal(route.Pattern, err)
		}
		check(route, response)
	}
}

// isPublic lists the routes that need no credentials.
func isPublic(route httpapi.Route) bool {
	return route.Pattern == "GET /health" || route.Pattern == "GET /" || strings.HasPrefix(route.Pattern, "GET /console")
}

// state returns all that a request could change.
func state(root apitest.Client) string {
	return root.Get("/cluster/info") +
		root.Query("SELECT COUNT(*) FROM t_REALTIME").Rows() + root.Query("SELECT COUNT(*) FROM payroll_REALTIME").Rows()
}

func TestOnlyHealthAndTheConsoleArePublic(t *testing.T) {
	t.Parallel()
	c := guarded(t, httpapi.Options{Profiling: true})
	for _, stranger := range []apitest.Client{c, as(c, "guess"), c.With("Gamay-Forwarded", "true")} {
		walk(stranger, "t", func(route httpapi.Route, response apitest.Response) {
			refused := response.Status == 401 || response.Status == 403 && strings.Contains(route.Pattern, "/node/")
			if refused == isPublic(route) {
				t.Errorf("%s answers a stranger with %d", route.Pattern, response.Status)
			}
		})
	}
	c.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("root:sesame"))).Get("/debug/pprof/heap")
	if profile := as(c, "root").Get("/debug/pprof/profile?seconds=0"); !strings.HasPrefix(profile, "\x1f\x8b") {
		t.Errorf("the CPU profile is %.100q", profile)
	}
}

func TestReadRoleChangesNothing(t *testing.T) {
	t.Parallel()
	c := guarded(t, httpapi.Options{})
	before := state(as(c, "root"))
	walk(as(c, "reader"), "t", func(route httpapi.Route, response apitest.Response) {
		if allowed := route.ReadOnly || isPublic(route); allowed == (response.Status == 403) || response.Status >= 500 {
			t.Errorf("%s answers a reader with %d %s", route.Pattern, response.Status, response.Body)
		}
	})
	if after := state(as(c, "root")); after != before {
		t.Errorf("the state went from %s to %s", before, after)
	}
}

func TestAdminOfOneTableNeitherSeesNorChangesAnother(t *testing.T) {
	t.Parallel()
	c := guarded(t, httpapi.Options{})
	before := state(as(c, "root"))
	walk(as(c, "owner"), "payroll", func(route httpapi.Route, response apitest.Response) {
		mustRefuse := route.TableInPath || !route.ReadOnly && !isPublic(route)
		shows := response.Status == 200 && (strings.Contains(response.Body, `"payroll`) || strings.Contains(response.Body, "Oslo"))
		if mustRefuse && response.Status != 403 || shows {
			t.Errorf("%s answers with %d %.300s", route.Pattern, response.Status, response.Body)
		}
	})
	if after := state(as(c, "root")); after != before {
		t.Errorf("the state went from %s to %s", before, after)
	}
	as(c, "owner").Expect(400, "PUT", "/tables/t", offline("payroll", "HOURLY"))
	as(c, "owner").Expect(200, "PUT", "/tables/t", offline("t", "HOURLY"))
}

func TestIngestRoleAddsRowsButDeletesNothing(t *testing.T) {
	t.Parallel()
	feeder := as(guarded(t, httpapi.Options{}), "feeder")
	feeder.Post("/ingest/t", twoRows)
	feeder.Upload("t", twoRows)
	feeder.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", "[[4]]")
	feeder.Expect(403, "DELETE", "/segments/t/s", "")
	feeder.Expect(403, "POST", "/ingest/payroll", twoRows)
}

func TestForbiddenTableIsRefusedWhereverAQueryNamesIt(t *testing.T) {
	t.Parallel()
	owner := as(guarded(t, httpapi.Options{}), "owner")
	for _, sql := range []string{
		"SELECT * FROM PAYROLL_offline",
		"SELECT * FROM (SELECT * FROM payroll)",
		"WITH s AS (SELECT id FROM payroll) SELECT * FROM s",
		"SELECT id FROM t UNION ALL SELECT id FROM payroll",
		"SELECT id FROM t WHERE id IN (SELECT id FROM payroll)",
		"SELECT id FROM t WHERE id = (SELECT MAX(id) FROM payroll)",
		"SELECT lookUp('payroll', 'city', 'id', id) FROM t",
		"EXPLAIN PLAN FOR SELECT * FROM payroll",
		"SELECT * FROM payrol",
	} {
		holds(t, owner.Expect(403, "POST", "/query/sql", fmt.Sprintf(`{"sql":%q}`, sql)), `"errorCode":180`)
	}
}

func TestAnotherSiteCannotDriveTheServer(t *testing.T) {
	t.Parallel()
	open := nodetest.Start(t, cluster.Options{}, httpapi.Options{Hosts: []string{"gamay.example"}}).Client
	withAuth := as(guarded(t, httpapi.Options{}), "root")
	for _, c := range []apitest.Client{open, withAuth} {
		for _, page := range []apitest.Client{
			c.With("Origin", "https://other.example"), c.With("Origin", "null"), c.With("Origin", "http://127.0.0.1:1"),
			c.With("Sec-Fetch-Site", "cross-site"), c.With("Sec-Fetch-Site", "same-site"),
		} {
			walk(page, "t", func(route httpapi.Route, response apitest.Response) {
				if response.Status != 403 && !isPublic(route) {
					t.Errorf("%s answers %v with %d", route.Pattern, page.Header, response.Status)
				}
			})
		}
		c.With("Origin", c.URL).Get("/tables")
		c.With("Sec-Fetch-Site", "same-origin").Get("/tables")
	}
	for _, host := range []string{"other.example", "localhost.other.example:9000", "127.0.0.1.other.example"} {
		holds(t, open.With("Host", host).Expect(403, "GET", "/tables", ""), "--allow-host")
		open.With("Host", host).Expect(403, "GET", "/health", "")
	}
	for _, host := range []string{"localhost:9000", "[::1]:9000", "[::1]", "Gamay.example:80"} {
		open.With("Host", host).Get("/tables")
	}
	withAuth.With("Host", "any.example").Get("/tables")
}

func TestNamesCannotLeaveTheDataFolder(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	c := nodetest.Start(t, cluster.Options{DataDir: filepath.Join(parent, "a", "b", "data")}, httpapi.Options{}).Client
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "s", twoRows)
	file := c.Get("/segments/t/s")
	for _, name := range []string{"../escaped", "../../../escaped", parent + "/escaped", `..\escaped`, "..", "escaped\n"} {
		c.Expect(400, "POST", "/schemas", schema(name, millisColumn))
		c.Expect(400, "POST", "/tables", offline(name, "DAILY"))
		c.Expect(400, "POST", namedIngestPath("t", name), twoRows)
		c.Expect(400, "POST", "/segments?tableName=t&segmentName="+url.QueryEscape(name), file)
	}
	c.Expect(404, "GET", "/segments/t/..%2F..%2Fnode.json", "")
	err := filepath.WalkDir(parent, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, "escaped") {
			t.Errorf("%s was made", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestStreamSettingsNeedAServerWideAdminAndKeepTheirSecrets(t *testing.T) {
	t.Parallel()
	c := guarded(t, httpapi.Options{})
	root, owner := as(c, "root"), as(c, "owner")
	broker := kafkatest.Fake(t).ListenAddrs()[0]
	settings := `"ssl.key.password":"hunter2"`
	for key, value := range kafkatest.NewTopic(t, broker, 1).Settings() {
		settings += fmt.Sprintf(",%q:%q", key, value)
	}
	owner.Post("/schemas", schema("fresh", millisColumn))
	holds(t, owner.Expect(403, "POST", "/tables", streaming("fresh", settings)), "server-wide admin")
	owner.Expect(403, "POST", "/tables/validate", streaming("fresh", settings))
	replies := root.Post("/tables/validate", streaming("fresh", settings)) + root.Post("/tables", streaming("fresh", settings)) +
		root.Get("/tables/fresh") + root.Get("/tableConfigs/fresh")
	if strings.Contains(replies, "hunter2") {
		t.Errorf("a reply shows the password: %s", replies)
	}
	masked := strings.Replace(settings, "hunter2", "*****", 1)
	owner.Expect(200, "PUT", "/tables/fresh", streaming("fresh", masked+`,"realtime.segment.flush.threshold.rows":"50"`))
	moved := streaming("fresh", strings.Replace(masked, broker, kafkatest.Fake(t).ListenAddrs()[0], 1))
	holds(t, root.Expect(400, "PUT", "/tables/fresh", moved), "must be sent again")
	holds(t, root.Expect(400, "PUT", "/tables/fresh", streaming("fresh", strings.Replace(settings, "hunter2", "${HOME}", 1))), "exposes")
}

func TestIngestionFromAURIStaysWithinTheAllowList(t *testing.T) {
	t.Parallel()
	allowed, other := t.TempDir(), t.TempDir()
	hidden := write(t, filepath.Join(other, "rows.json"), twoRows)
	for link, target := range map[string]string{"out.json": hidden, "in.json": write(t, filepath.Join(allowed, "rows.json"), twoRows)} {
		if err := os.Symlink(target, filepath.Join(allowed, link)); err != nil {
			t.Fatal(err)
		}
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/open/") {
			t.Errorf("%s was fetched", r.URL)
		}
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprint(w, twoRows)
	}))
	defer site.Close()
	c := guarded(t, httpapi.Options{Sources: []string{allowed, site.URL + "/open"}})

	good := []string{allowed + "/rows.json", "file://" + allowed + "/in.json", site.URL + "/open/a.json", site.URL + "/open/a?to=/open/b"}
	bad := []string{
		hidden, allowed + "/out.json", allowed + "/../" + filepath.Base(other) + "/rows.json", allowed + "/absent.json",
		site.URL + "/opener/a", site.URL + "/open/../shut", site.URL + "/open/%2e%2e/shut", site.URL + "/open/a?to=/shut",
	}
	for _, source := range slices.Concat(good, bad) {
		path := "/ingestFromURI?tableNameWithType=t_OFFLINE&sourceURIStr=" + url.QueryEscape(source)
		as(c, "owner").Expect(403, "POST", path, "")
		if slices.Contains(good, source) {
			as(c, "root").Post(path, "")
		} else {
			holds(t, as(c, "root").Expect(403, "POST", path, ""), "--allow-source")
		}
	}
	as(c, "root").ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", fmt.Sprintf("[[%d]]", 2+2*len(good)))
	as(c, "owner").With("UPLOAD_TYPE", "URI").With("DOWNLOAD_URI", good[0]).Expect(403, "POST", "/v2/segments?tableName=t", "")
}

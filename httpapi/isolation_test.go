package httpapi_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

const signingSecret = "0123456789abcdef0123456789abcdef"

const customers = `
users:
  - {name: root, token: root, role: admin}
  - {name: analyst, token: analyst, tables: {orders: read}}
  - name: acme
    token: acme
    tables:
      orders: &own {role: read, filter: "customer = 'acme'", hide: [email, customer]}
      plans: *own
      latest: *own
      narrowed: {role: read, hide: [note]}
  - name: mixed
    token: mixed
    role: admin
    tables: {orders: *own, plans: *own, latest: *own}
  - name: portal
    jwt: {secrets: [` + signingSecret + `]}
    tables:
      orders: &claimed {role: read, filter: "customer = :customer", hide: [email]}
      plans: *claimed
  - {name: typo, token: typo, tables: {orders: {role: read, hide: [emial]}, plans: {role: read, filter: "custmer = 'acme'"}}}
  - {name: failing, token: failing, tables: {orders: {role: read, filter: "CAST(note AS INT) > 0"}, plans: {role: read, hide: [id]}}}
  - {name: night, token: night, tables: {orders: {role: read, filter: "customer = 'acme' AND hour(ts) = 0"}}}
`

func signed(t *testing.T, c apitest.Client, subject, customer string) apitest.Client {
	claims := jwt.MapClaims{"sub": subject, "customer": customer, "exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(signingSecret))
	if err != nil {
		t.Fatal(err)
	}
	return as(c, token)
}

// shop returns a node whose tables hold three rows of acme, among so many of a customer whose every text is secret.
// orders is a hybrid table with a star-tree, plans a dimension table, and latest an upsert table.
func shop(t *testing.T, secret string, others int) nodetest.Node {
	api := httpapi.Options{UsersFile: write(t, filepath.Join(t.TempDir(), "users.yaml"), customers)}
	options := cluster.Options{Queries: engine.Options{SlowQuery: time.Nanosecond, Timeout: time.Minute}, Logger: slog.New(slog.DiscardHandler)}
	node := nodetest.Start(t, options, api)
	root := as(node.Client, "root")
	columns := func(table string) string {
		return fmt.Sprintf(`{"schemaName":%q,"primaryKeyColumns":["id"],"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},
			{"name":"customer","dataType":"STRING"},{"name":"email","dataType":"STRING"},{"name":"note","dataType":"STRING"}],
			"metricFieldSpecs":[{"name":"amount","dataType":"LONG"}],"dateTimeFieldSpecs":[{"name":"ts",%s}]}`, table, millisColumn)
	}
	indexes := `"tableIndexConfig":{"invertedIndexColumns":["note"],"starTreeIndexConfigs":[{"dimensionsSplitOrder":["customer","note"],
		"functionColumnPairs":["SUM__amount","COUNT__*"],"maxLeafRecords":1}]}`
	root.CreateTable(columns("orders"), strings.Replace(offline("orders", "DAILY"), `"tableIndexConfig":{}`, indexes, 1), pushed("orders"))
	root.CreateTable(columns("plans"), `{"isDimTable":true,"tableName":"plans","tableType":"OFFLINE"}`)
	root.CreateTable(columns("latest"), strings.Replace(pushed("latest"), `"tenants":{}`,
		`"upsertConfig":{"mode":"FULL"},"routing":{"instanceSelectorType":"strictReplicaGroup"}`, 1))

	row := func(id int, customer, note string, amount int64, ts time.Time) string {
		return fmt.Sprintf(`{"id":%d,"customer":%q,"email":"%s@example.com","note":%q,"amount":%d,"ts":%d}`+"\n",
			id, customer, secret, note, amount, ts.UnixMilli())
	}
	var own, foreign string
	for id := 1; id <= 3; id++ {
		own += row(id, "acme", fmt.Sprint(id%2), int64(10*id), at("2023-01-01T00:00:00").Add(time.Duration(id-1)*time.Hour))
	}
	for i := range others {
		foreign += row(3+i, secret, fmt.Sprint(secret, i%5), 1<<62, at("2023-01-01T05:00:00").Add(time.Duration(i)*time.Minute))
	}
	uploadAs(root, "orders", "s", strings.Replace(own, "\n", "\n"+foreign, 1)) // not sorted by customer
	for i := range others / 100 {
		uploadAs(root, "orders", fmt.Sprint(secret, i), foreign)
	}
	root.Upload("plans", own+foreign)
	root.Post("/ingest/latest", own+foreign)
	root.Post("/ingest/orders", row(0, secret, secret, 1, at("2023-02-01T00:00:00")))
	root.AwaitRows("SELECT COUNT(*) FROM orders", fmt.Sprintf("[[%d]]", 4+others+others/100*others))
	root.AwaitRows("SELECT COUNT(*) FROM latest", fmt.Sprintf("[[%d]]", 2+others))
	for view, columns := range map[string]string{"whole": "*", "narrowed": "*", "contacts": "email"} {
		root.Query("CREATE VIEW " + view + " AS SELECT " + columns + " FROM orders")
	}
	root.Query("SELECT COUNT(*) FROM orders WHERE note = '" + secret + "'") // for the list of slow queries
	return node
}

func ask(c apitest.Client, path, sql string) apitest.Response {
	body, _ := json.Marshal(map[string]string{"sql": sql})
	response, err := c.Send("POST", path, string(body))
	if err != nil {
		c.T.Fatal(err)
	}
	return response
}

// probes try each way in which a query could meet other rows. Each has the rows or the error that acme must get.
var probes = [][2]string{
	{"SELECT * FROM orders WHERE id = 1", `[[1,"1",10,1672531200000]]`},
	{"SELECT COUNT(*), MIN(amount), MAX(amount), MAX(note) FROM orders", `[[3,10,30,"1"]]`},
	{"SELECT COUNT(*) FROM ORDERS_offline", `[[3]]`},
	{"SELECT COUNT(*) FROM orders_REALTIME", `[[0]]`},
	{"SELECT note, SUM(amount) FROM orders GROUP BY note ORDER BY note", `[["0",20],["1",40]]`},
	{"SELECT note, COUNT(*) FROM orders_OFFLINE GROUP BY note ORDER BY note", `[["0",1],["1",2]]`},
	{"SELECT COUNT(*) FROM orders_OFFLINE WHERE CAST(note AS INT) = 1", `[[2]]`},
	{"SELECT SUM(amount) FROM orders WHERE note <> 'hush0' OR id = 4", `[[60]]`},
	{"SELECT COUNT(*) FROM orders WHERE note = 'hush0'", `[[0]]`},
	{"SELECT COUNT(*) FROM orders WHERE note = 'hush0' OR TRUE", `[[3]]`},
	{"SELECT id FROM orders ORDER BY amount DESC LIMIT 1", `[[3]]`},
	{"SELECT COUNT(*) FROM orders a, orders b", `[[9]]`},
	{"SELECT COUNT(*) FROM orders FULL JOIN plans USING (id)", `[[3]]`},
	{"SELECT COUNT(*) FROM orders NATURAL JOIN plans", `[[3]]`},
	{"WITH orders AS (SELECT id FROM orders UNION ALL SELECT id FROM plans) SELECT COUNT(*) FROM orders", `[[6]]`},
	{"SELECT 4 IN (SELECT id FROM orders), EXISTS (SELECT 1 FROM orders WHERE id > 3), (SELECT MAX(id) FROM plans)", `[[false,false,3]]`},
	{"SELECT id, lookUp('plans', 'amount', 'id', id + 1) FROM orders ORDER BY id", `[[1,20],[2,30],[3,null]]`},
	{"SELECT lookUp('plans', 'note', 'id', MAX(id) + 1) FROM orders", `[[null]]`},
	{"SELECT id FROM latest ORDER BY id", `[[1],[2]]`},
	{"SET skipUpsert=true; SELECT id FROM latest ORDER BY id", `[[1],[2],[3]]`},
	{"SET dialect=pinot; SELECT COUNT(*), MAX(amount) FROM orders", `[[3,30.0]]`},
	{"SET dialect=pinot; SET useMultistageEngine=true; SELECT COUNT(*) FROM orders a JOIN plans b ON a.id = b.id", `[[3]]`},
	{"SET trace=true; SELECT COUNT(*) FROM orders WHERE id > 0", `[[3]]`},

	{"SELECT COUNT(*) FROM orders WHERE CAST(note AS INT) = 1", `[[2]]`},
	{"SELECT CAST(note AS INT) AS n, SUM(amount * 4) FROM orders GROUP BY n ORDER BY n", `[[0,80],[1,160]]`},
	{"SELECT COUNT(*) FROM orders WHERE length(repeat(note, CASE WHEN note LIKE 'hu%' THEN 2000000000 ELSE 1 END)) = 1", `[[3]]`},
	{"SELECT COUNT(*) FROM orders a JOIN plans b ON CAST(a.note AS INT) = CAST(b.note AS INT)", `[[5]]`},
	{"SELECT COUNT(*) FROM orders WHERE CAST(lookUp('plans', 'note', 'id', id + 2) AS INT) = 1", `[[1]]`},

	{"SELECT * FROM whole WHERE CAST(note AS INT) = 0", `[[2,"0",20,1672534800000]]`},
	{"SELECT * FROM contacts", "view contacts does not fit the tables and columns that you can see"},
	{"SELECT * FROM narrowed", "apply only to tables"},
	{"SHOW TABLES", `[["latest"],["orders"],["plans"],["whole"]]`},
	{"SELECT DISTINCT column_name FROM information_schema.columns ORDER BY 1", `[["amount"],["id"],["note"],["ts"]]`},
	{"DESCRIBE orders", `"rows":[["id","INT","YES",null],["note",`},
	{"SHOW CREATE TABLE orders", "may only query it"},
	{"DELETE FROM orders WHERE id = 1", "may only query it"},
	{"OPTIMIZE TABLE orders", "may only query it"},

	{"SELECT email FROM orders", `unknown column email at line 1, column 8"`},
	{"SELECT emial FROM orders", `unknown column emial at line 1, column 8"`},
	{"SELECT id FROM orders WHERE customer = 'hush'", "unknown column customer"},
	{"SELECT * EXCLUDE (email) FROM orders", "unknown column email"},
	{"SELECT 1 FROM orders JOIN plans USING (email)", "not on both sides"},
	{"SELECT lookUp('plans', 'email', 'id', 1)", "unknown column email"},
	{"SELECT $docId FROM orders", "virtual column $docId"},
	{"SELECT id FROM orders WHERE $totalDocs > 5", "virtual column $totalDocs"},
	{"SELECT DISTINCT $segmentName FROM orders", "virtual column $segmentName"},
	{"EXPLAIN PLAN FOR SELECT SUM(amount) FROM orders WHERE note = 'hush0'", "COMBINE_AGGREGATE"},
	{"SET explainPlanVerbose=true; EXPLAIN PLAN FOR SELECT id FROM orders WHERE note = 'hush0'", "COMBINE_SELECT"},
	{"EXPLAIN ANALYZE SELECT note, COUNT(*) FROM orders WHERE note <> 'hush0' GROUP BY note", "COMBINE_GROUP_BY"},
}

func TestAFilterHoldsInEveryKindOfQuery(t *testing.T) {
	t.Parallel()
	c := shop(t, "hush", 200).Client
	as(c, "root").ExpectRows("SELECT lookUp('plans', 'note', 'id', 4)", `[["hush1"]]`) // so that the whole table is kept
	const byTree = "SELECT note, COUNT(*) FROM orders_OFFLINE WHERE customer = 'acme' GROUP BY note"
	holds(t, as(c, "root").Query("EXPLAIN PLAN FOR "+byTree).Rows(), "STARTREE")
	for _, probe := range probes {
		if body := ask(as(c, "acme"), "/query/sql", probe[0]).Body; !strings.Contains(body, probe[1]) {
			t.Errorf("%s\ngives %.500s\nwant %s", probe[0], body, probe[1])
		}
	}
	for _, options := range []string{"", "SET timeZone='Asia/Tokyo'; ", "SET dialect=pinot; "} {
		as(c, "night").ExpectRows(options+"SELECT id FROM orders", "[[1]]")
	}
	holds(t, ask(as(c, "acme"), "/sql", "SELECT 1 FROM orders").Body, `"rlsFiltersApplied":true`)
	holds(t, ask(as(c, "analyst"), "/sql", "SELECT 1 FROM orders").Body, `"rlsFiltersApplied":false`)
}

// varying matches what differs from one run to the next: ids, times, and the port that was called.
var varying = regexp.MustCompile(`"\w*(Id|Ms)":"?\d+|,0,[\d.E-]+,null|timeMs=[\d.]+|(_|[pP]ort":)\d{4,5}|"\d{16}"`)

// TestNothingThatAFilteredUserGetsDependsOnTheRest compares two servers that differ only in what the user may not see.
func TestNothingThatAFilteredUserGetsDependsOnTheRest(t *testing.T) {
	t.Parallel()
	var transcripts [2][]string
	for i, node := range []nodetest.Node{shop(t, "hush", 200), shop(t, "quiet", 1)} {
		note := func(request string, response apitest.Response) {
			if strings.Contains(response.Body, node.Node.ID()) {
				t.Errorf("%s names the node: %.500s", request, response.Body)
			}
			transcripts[i] = append(transcripts[i], fmt.Sprint(request, " gives ", response.Status, varying.ReplaceAllString(response.Body, "#")))
		}
		for _, table := range []string{"orders", "plans", "latest"} {
			walk(as(node.Client, "acme"), table, func(route httpapi.Route, response apitest.Response) {
				if isPublic(route) || route.Pattern == "GET /openapi.yaml" {
					return
				}
				if route.OpenToLimited == (response.Status == 403) || strings.Contains(response.Body, "email") {
					t.Errorf("%s answers with %d %.300s", route.Pattern, response.Status, response.Body)
				}
				note(route.Pattern, response)
			})
		}
		for _, probe := range probes {
			note(probe[0], ask(as(node.Client, "acme"), "/query/sql", probe[0]))
			note(probe[0], ask(as(node.Client, "acme"), "/query?getCursor=true", probe[0]))
		}
	}
	for i, first := range transcripts[0] {
		if first != transcripts[1][i] {
			t.Errorf("on one server %s\non the other  %s", first, transcripts[1][i])
		}
	}
}

func TestAnAdminOfOtherTablesIsStillFiltered(t *testing.T) {
	t.Parallel()
	mixed := as(shop(t, "hush", 100).Client, "mixed")
	walk(mixed, "orders", func(route httpapi.Route, response apitest.Response) {
		leaks := !isPublic(route) && route.Pattern != "GET /openapi.yaml" && regexp.MustCompile("hush|email").MatchString(response.Body)
		if leaks || route.TableInPath && !route.OpenToLimited && response.Status != 403 {
			t.Errorf("%s answers with %d %.300s", route.Pattern, response.Status, response.Body)
		}
	})
	mixed.ExpectRows("SELECT COUNT(*) FROM orders", "[[3]]")
	holds(t, mixed.Get("/tables/orders/schema"), `"note"`, `"amount"`, `"1:MILLISECONDS:EPOCH"`, `"primaryKeyColumns":["id"]`)
}

func TestARuleThatDoesNotFitItsTableShowsNothing(t *testing.T) {
	t.Parallel()
	c := shop(t, "hush", 100).Client
	for _, refused := range [][3]string{
		{"typo", "SELECT * FROM orders", "does not fit table orders"},
		{"typo", "SELECT * FROM plans", "does not fit table plans"},
		{"failing", "SELECT COUNT(*) FROM orders", "cannot be computed"},
		{"failing", "SELECT lookUp('plans', 'note', 'id', 4)", "needs the primary key of plans, which"},
	} {
		body := ask(as(c, refused[0]), "/query/sql", refused[1]).Body
		if !strings.Contains(body, refused[2]) || strings.Contains(body, "hush") || strings.Contains(body, "resultTable") {
			t.Errorf("%s gives %.500s", refused[1], body)
		}
	}
	as(c, "typo").Expect(403, "GET", "/schemas/orders", "")
}

func TestClaimsChooseTheRowsAndKeepQueriesApart(t *testing.T) {
	t.Parallel()
	c := shop(t, "hush", 10).Client
	const query = "SELECT COUNT(*), lookUp('plans', 'note', 'id', 3) FROM orders"
	ann, annElsewhere := signed(t, c, "ann", "acme"), signed(t, c, "ann", "hush")
	ann.ExpectRows(query, `[[3,"1"]]`)
	annElsewhere.ExpectRows(query, `[[11,"hush0"]]`)
	signed(t, c, "eve", "x' OR '1'='1").ExpectRows(query, `[[0,null]]`)

	id := field(t, ask(ann, "/query/sql?getCursor=true", "SELECT id AS mine FROM orders").Body, "requestId")
	holds(t, ann.Get("/responseStore/"+id+"/results"), "[[1],[2],[3]]")
	holds(t, ann.Get("/queries/slow"), "mine")
	for _, other := range []apitest.Client{annElsewhere, signed(t, c, "bob", "acme")} {
		other.Expect(404, "GET", "/responseStore/"+id+"/results", "")
		if seen := other.Get("/queries/slow") + other.Get("/responseStore"); strings.Contains(seen, id) {
			t.Errorf("another user sees %s", seen)
		}
	}
}

func TestAReaderOfOneTableSeesNoNodes(t *testing.T) {
	t.Parallel()
	node := shop(t, "hush", 1)
	analyst, address := as(node.Client, "analyst").With("Host", "olap.example:8443"), strings.TrimPrefix(node.URL, "http://")
	names := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(address), ":", `\D{1,20}`))
	walk(analyst, "orders", func(route httpapi.Route, response apitest.Response) {
		if names.MatchString(response.Body) || strings.HasPrefix(route.Pattern, "GET /instances") && response.Status != 403 {
			t.Errorf("%s answers with %d %.500s", route.Pattern, response.Status, response.Body)
		}
	})
	holds(t, analyst.Get("/tables/orders/externalview"), `"node-1":"ONLINE"`)
	holds(t, analyst.Get("/v2/brokers/tables/orders"), `[{"instanceName":"Broker_olap.example_8443","host":"olap.example","port":8443}]`)
	holds(t, ask(analyst, "/query/sql?getCursor=true", "SELECT 1").Body, `"brokerHost":"olap.example","brokerPort":8443`, `"brokerId":"node-1"`)
	holds(t, ask(analyst, "/query/sql", "SELECT $hostName FROM orders").Body, `"errorCode":180`)
	analyst.ExpectRows("SELECT '"+node.Node.ID()+"', $segmentName FROM orders WHERE id = 1", `[["`+node.Node.ID()+`","s"]]`)
	holds(t, as(node.Client, "root").Get("/tables/orders/externalview"), node.Node.ID())
}

func TestQueriesTakeParameters(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	c.Upload("t", twoRows)
	for _, path := range []string{"/query/sql", "/sql", "/query"} {
		holds(t, c.Post(path, `{"sql":"SELECT id FROM t WHERE city = ? AND ts > ? LIMIT ?","parameters":["Oslo","2023-01-01 06:00:00",5]}`), `"rows":[[1]]`)
	}
	holds(t, c.Post("/sql", `{"sql":"SELECT COUNT(*) FROM t WHERE id IN (:ids)","parameters":{"ids":[0,1,9]},"queryOptions":"dialect=pinot"}`), `"rows":[[2]]`)
	holds(t, c.Get("/sql?sql=SELECT+%3F&parameters=%5B%22it's%22%5D"), `"rows":[["it's"]]`)
	holds(t, c.Post("/sql", `{"sql":"SELECT ?"}`), `"errorCode":150`, "no value is given")
}

func TestAHiddenColumnStaysHiddenUnderANewName(t *testing.T) {
	t.Parallel()
	c := shop(t, "hush", 1).Client
	root, acme := as(c, "root"), as(c, "acme")
	root.Query("ALTER TABLE plans RENAME COLUMN email TO contact")
	holds(t, ask(acme, "/sql", "SELECT * FROM plans").Body, "does not fit")
	root.Query("ALTER TABLE plans ADD COLUMN email TEXT")
	acme.ExpectRows("SELECT * FROM plans WHERE id = 1", `[[1,"1",10,1672531200000]]`)
	if schema := acme.Get("/schemas/plans"); strings.Contains(schema, "contact") {
		t.Errorf("the schema is %s", schema)
	}
}

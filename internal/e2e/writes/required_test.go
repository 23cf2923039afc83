package writes

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func (n node) expectRefusal(method, path, body string, words ...string) {
	n.T.Helper()
	got := n.Expect(http.StatusBadRequest, method, path, body)
	for _, word := range words {
		if !strings.Contains(got, word) {
			n.T.Errorf("%s of %q gives %s, without %q", path, body, got, word)
		}
	}
}

func TestNotNullHoldsForEveryWayIn(t *testing.T) {
	t.Parallel()
	n := start(t)
	const columns = "(id INT, name TEXT NOT NULL, tags INT[] NOT NULL, loud TEXT NOT NULL AS (upper(city)), city TEXT, n INT NOT NULL DEFAULT 7)"
	n.Query("CREATE TABLE filed " + columns + ` WITH (config = '{"ingestionConfig": {"continueOnError": true}}')`)
	n.Query("CREATE TABLE pushed " + columns + " WITH (stream = 'push')")
	n.Query("CREATE TABLE merged " + columns + " PRIMARY KEY (id) WITH (on_duplicate = 'merge')")
	upload := apitest.IngestPath("filed", `{"inputFormat": "json"}`)
	for table, path := range map[string]string{"filed": upload, "pushed": "/ingest/pushed?await=true", "merged": "/ingest/merged?await=true"} {
		for column, row := range map[string]string{
			"name": `{"id": 1, "name": null, "tags": [], "city": "a"}`,
			"tags": `{"id": 1, "name": "", "city": "a"}`,
			"loud": `{"id": 1, "name": "", "tags": []}`,
		} {
			n.expectRefusal(http.MethodPost, path, row, "column "+column, "NOT NULL")
		}
		n.Post(path, `{"id": 1, "name": "", "tags": [], "city": "a"}`)
		n.ExpectRows("SELECT name, tags, loud, n FROM "+table, `[["",[],"A",7]]`)
	}
	n.expectRefusal(http.MethodPost, upload, `{"name": "", "tags": ["x"], "city": "a"}`, "column tags")
	n.expectRefusal(http.MethodPost, apitest.IngestPath("filed", `{"inputFormat": "csv"}`), "id,name,tags,city\n1,,2,a\n", "column name")
}

func TestARowThatDeletesItsKeyNeedsNoOtherValue(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Query("CREATE TABLE t (id INT PRIMARY KEY, name TEXT NOT NULL, gone BOOLEAN) WITH (delete_column = gone)")
	n.Query("INSERT INTO t VALUES (1, 'a', false), (2, 'b', NULL), (3, 'c', NULL)")
	n.expectError("INSERT INTO t (id, gone) VALUES (1, true), (2, false)", "row 2, column name")
	n.Query("INSERT INTO t (id, gone) VALUES (1, true)")
	n.Post("/ingest/t?await=true", `{"id": 2, "gone": true}`)
	n.ExpectRows("SELECT id FROM t", "[[3]]")
}

func TestStoredRowsCannotBreakNotNull(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Query("CREATE TABLE loose (id INT, name TEXT)")
	n.Query("INSERT INTO loose VALUES (1, NULL), (2, 'b')")
	n.Query("CREATE TABLE strict (id INT, name TEXT NOT NULL)")
	segment := apitest.Decode[[]map[string][]string](t, n.Get("/segments/loose"))[0]["OFFLINE"][0]
	n.expectRefusal(http.MethodPost, "/segments?tableName=strict&segmentName=s", n.Get("/segments/loose/"+segment), "nulls in column name")

	tightened := strings.ReplaceAll(n.Get("/schemas/strict"), `"strict"`, `"loose"`)
	n.expectRefusal(http.MethodPut, "/schemas/loose", tightened, "column name cannot be required")
	// Pinot's notNull only hides nulls from its dialect.
	n.Expect(http.StatusOK, http.MethodPut, "/schemas/loose", strings.ReplaceAll(tightened, "required", "notNull"))
	n.Upload("loose", `{"id": 3}`)
	n.ExpectRows("SELECT table_name, is_nullable FROM information_schema.columns WHERE column_name = 'name' ORDER BY 1",
		`[["loose","YES"],["strict","NO"]]`)
}

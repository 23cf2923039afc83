package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// pageTables stores the same addresses with a large dictionary, without one, and in a consuming segment.
// An empty address is null. Each row has its own id and key, which have bloom filters of several zones.
func pageTables(t *testing.T) (c *testCatalog, urls []string) {
	r, schema := rand.New(rand.NewPCG(3, 3)), parseSchema(t, "id LONG, key STRING, url STRING")
	rows := vector.NewBatch(schema)
	for i := range 140_000 {
		page, url := r.IntN(20_000), []format.Value(nil)
		urls = append(urls, "")
		if page%50 != 0 {
			urls[i] = fmt.Sprintf("https://%s%d.example/%s/%d", []string{"www.", "", "büro."}[page%3], page%70, []string{"Cart", "item"}[page%7%2], page)
			url = []format.Value{{Text: urls[i]}}
		}
		rows[0].Append(format.Value{Int: pageID(i)})
		rows[1].Append(format.Value{Text: fmt.Sprint("key", i)})
		appendCellValues(rows[2], &schema.Fields[2], url)
	}
	filtered := index.ColumnOptions{Raw: true, BloomFPP: 0.001}
	coded := index.Options{Columns: map[string]index.ColumnOptions{"id": filtered, "key": filtered, "url": {Inverted: true}}}
	c = newTestCatalog(Options{Dialect: "standard"})
	c.add("coded", schema, sealed(t, schema, rows, coded))
	c.add("plain", schema, sealed(t, schema, rows, index.Options{Columns: map[string]index.ColumnOptions{"url": {Raw: true}}}))
	c.add("growing", schema, consuming(t, schema, rows, coded))
	return c, urls
}

func pageID(row int) int64 { return int64(row) * 2654435761 % 1000003 }

func TestTextShortcutsAgreeWithPlainLoops(t *testing.T) {
	c, urls := pageTables(t)
	expectSum := func(query string, of func(row int, url string) int) {
		t.Helper()
		sum := 0
		for row, url := range urls {
			sum += of(row, url)
		}
		for name := range c.tables {
			c.expect(t, strings.Replace(query, "FROM t", "FROM "+name, 1), fmt.Sprint(sum))
		}
	}
	count := func(passes bool) int { return map[bool]int{true: 1}[passes] }
	for condition, source := range map[string]string{
		"url LIKE '%art/1%'":                   `art/1`,
		"url ILIKE '%BÜRO%cart%7'":             `büro.*Cart.*7$`,
		"url NOT LIKE '%item%'":                `Cart`,
		"url LIKE 'https://bü%'":               `^https://bü`,
		"NOT startsWith(url, 'https://www.')":  `^https://[^w]`,
		"url LIKE 'nu%' OR contains(url, '_')": `_`,
		"COALESCE(url, 'item') LIKE '%item%'":  `^$|item`,
		`regexp_matches(url, '\d5[.]exa.*9$')`: `\d5[.]exa.*9$`,
	} {
		re := regexp.MustCompile(source)
		expectSum("SELECT COUNT(*) FROM t WHERE "+condition, func(_ int, url string) int { return count(re.MatchString(url)) })
	}
	expectSum("SELECT SUM(LENGTH(url)) FROM t", func(_ int, url string) int { return utf8.RuneCountInString(url) })
	expectSum("SELECT SUM(STRPOS(url, '7.e')) FROM t", func(_ int, url string) int {
		return utf8.RuneCountInString(url[:strings.Index(url, "7.e")+1])
	})
	expectSum("SELECT COUNT(LENGTH(url)) FROM t", func(_ int, url string) int { return count(url != "") })
	expectSum("SELECT COUNT(*) FROM t WHERE COALESCE(regexp_extract(url, '/([a-z]+)/', 1), 'item') = CASE WHEN id >= 0 THEN 'item' END",
		func(_ int, url string) int { return count(strings.Contains(cmp.Or(url, "item"), "item")) })
	expectSum("SELECT SUM(n) FROM (SELECT regexp_extract(url, '/([a-z]+)/', 1) AS part, COUNT(*) AS n FROM t GROUP BY part, id % 2 LIMIT 9) AS g WHERE part > 'a'",
		func(_ int, url string) int { return count(strings.Contains(url, "item")) })
	// The cast fails for entries that no chosen row holds.
	expectSum("SELECT SUM(CAST(split_part(split_part(url, '.', 1), '//', 2) AS INT) * 0 + 1) FROM t WHERE url < 'https://a'",
		func(_ int, url string) int { return count(url != "" && url < "https://a") })

	for _, rows := range [][]int{{5, 139_999}, {70_000, 70_001}, {1, 2, 3, 4, 5, 6, 66_000}} {
		ids, keys := "-1", "'none'"
		for _, row := range rows {
			ids, keys = fmt.Sprintf("%s, %d", ids, pageID(row)), fmt.Sprintf("%s, 'key%d'", keys, row)
		}
		for _, condition := range []string{"id IN (" + ids + ")", "key IN (" + keys + ")"} {
			for name := range c.tables {
				c.expect(t, "SELECT COUNT(*) FROM "+name+" WHERE "+condition, fmt.Sprint(len(rows)),
					"SELECT COUNT(*) FROM "+name+" WHERE NOT "+condition, fmt.Sprint(len(urls)-len(rows)))
			}
		}
	}
	for _, condition := range []string{"key IN ('key139998', 'key139999')", fmt.Sprintf("id = %d OR id = %d", pageID(139_998), pageID(139_999))} {
		if read := c.ask("SELECT COUNT(*) FROM coded WHERE " + condition).stats.EntriesInFilter; read != 140_000%65_536 {
			t.Errorf("%s read %d rows, not those of the last zone", condition, read)
		}
	}
}

package crosscheck

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// opaque hides the table from the scan's shortcuts, and from the rewrites that need a scan.
const opaque = "(SELECT * FROM many ORDER BY id LIMIT 1000000) m"

// enlarged returns a layout that says that the table many has a million rows.
func enlarged(l *layout) *layout {
	large, many := *l, l.tables["many"]
	large.tables, many.rows = maps.Clone(l.tables), 1<<20
	large.tables["many"] = many
	return &large
}

func checkAgainstOpaque(t *testing.T, template string) {
	t.Helper()
	want, err := layouts()[0].ask(strings.Replace(template, "{many}", opaque, 1))
	if err != nil {
		t.Fatalf("%s: %v", template, err)
	}
	for _, l := range layouts() {
		got, err := enlarged(l).ask(strings.Replace(template, "{many}", "many m", 1))
		if diff := difference(got, want, false); err != nil || diff != "" {
			t.Errorf("%s on %s: %s (%v)", template, l.name, diff, err)
		}
	}
}

func TestGroupingBeforeAJoinChangesNoAnswer(t *testing.T) {
	const totals = "COUNT(*), COUNT(m.n), SUM(m.price), AVG(m.n), AVG(m.price), AVG(m.ratio), MIN(m.city), MAX(m.seen), BOOL_OR(m.ok), " +
		"COUNT_IF(m.ok), SUM(m.n) FILTER (WHERE m.color = 'red')"
	for _, template := range []string{
		"SELECT d.city, " + totals + " FROM {many} JOIN dozens d ON m.k = d.k GROUP BY 1",
		"SELECT " + totals + " FROM few f JOIN {many} ON m.k = f.k WHERE f.city = 'nowhere'",
		"SELECT m.ok, MONTH(m.due), f.color, " + totals + " FROM {many} JOIN few f ON m.city = f.city GROUP BY 1, 2, 3",
		"SELECT s.color, f.ok, " + totals + " FROM {many} JOIN few f ON m.grade = f.grade JOIN several s ON m.k = s.k GROUP BY 1, 2",
		"SELECT DISTINCT m.k, f.color FROM {many} JOIN few f ON m.k = f.id",
	} {
		checkAgainstOpaque(t, template)
		plan, err := enlarged(layouts()[0]).ask("EXPLAIN " + strings.Replace(template, "{many}", "many m", 1))
		if text := fmt.Sprint(plan); err != nil || max(strings.LastIndex(text, "GROUP_BY"), strings.LastIndex(text, "DISTINCT")) < strings.Index(text, "JOIN") {
			t.Errorf("%s joins first (%v): %s", template, err, text)
		}
	}
}

func TestGroupingBeforeAJoinAddsNoError(t *testing.T) {
	checkAgainstOpaque(t, `SELECT SUM(CAST(CASE WHEN m.k + m.grade = 5 THEN m.color ELSE '1' END AS INT))
		FROM {many} JOIN few f ON m.k = f.id JOIN several s ON m.grade = s.id WHERE f.id + s.id <> 5`)
	checkAgainstOpaque(t, "SELECT AVG(m.big), SUM(m.n) FROM {many} JOIN few f ON m.k = f.id")
}

func TestShortcutsOfScansChangeNoAnswer(t *testing.T) {
	for _, template := range []string{
		"SELECT city, id % 7 + n, ok, HOUR(seen), COUNT(*), SUM(price) FROM {many} GROUP BY 1, 2, 3, 4",
		"SELECT color, k, id * 3 + grade, COUNT(*) FROM {many} GROUP BY 1, 2, 3",
		"SELECT color, CONCAT(id % 3, city), COUNT(*) FROM {many} WHERE n > 0 GROUP BY 1, 2",
		"SELECT SUM(CASE WHEN city = 'Oslo' THEN n WHEN UPPER(color) LIKE 'R%' THEN k END), COUNT(COALESCE(LOWER(city), url)) FROM {many}",
		"SELECT COUNT(*) FROM {many} WHERE YEAR(due) <> 2024 OR CAST(seen AS DATE) = DATE '1970-01-01'",
		"SELECT COUNT(*) FROM {many} WHERE NOT (YEAR(due) > 2030)",
		"SELECT MONTH(id), CAST(SECOND(DATE_TRUNC('minute', id)) AS VARCHAR), id - id % 3000, COUNT(*) FROM {many} WHERE DAY(id) = 1 GROUP BY 1, 2, 3",
		"SELECT id FROM {many} ORDER BY n * k DESC, url, id LIMIT 40",
	} {
		checkAgainstOpaque(t, template)
	}
}

func TestTotalsOfWholePartitionsAreJoinedBack(t *testing.T) {
	for _, partition := range []string{"", "PARTITION BY k", "PARTITION BY grade", "PARTITION BY city, ratio + 1"} {
		template := "SELECT id, SUM(price) OVER w, COUNT(*) OVER w, AVG(n) FILTER (WHERE ok) OVER w, MAX(seen) OVER w FROM {many} WINDOW w AS (" + partition + ")"
		checkAgainstOpaque(t, template)
		plan, err := enlarged(layouts()[0]).ask("EXPLAIN " + strings.Replace(template, "{many}", "many", 1))
		if err != nil || !strings.Contains(fmt.Sprint(plan), "JOIN") {
			t.Errorf("%s is sorted (%v): %v", template, err, plan)
		}
	}
}

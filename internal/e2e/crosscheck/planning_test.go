package crosscheck

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/engine"
)

// numbered joins n copies of a template, each with its number for %d.
func numbered(template, separator string, n int) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = fmt.Sprintf(template, i)
	}
	return strings.Join(copies, separator)
}

func TestQueriesThatMultiplyMeetANamedLimit(t *testing.T) {
	long := "id IN (" + numbered("%d", ",", 20_000) + ")"
	for sql, want := range map[string]string{
		"SELECT " + long + " AS a FROM t ORDER BY greatest(a" + strings.Repeat(",a", 20_000) + ")": "memory for its expressions",
		"SELECT " + numbered("%d", ",", 6000):                                                      "at most 5000 entries",
		"SELECT *" + strings.Repeat(",*", 1000) + " FROM t":                                        "at most 5000 entries",
		"SELECT greatest(" + numbered("SUM(id + %d)", ",", 6000) + ") FROM t":                      "as many aggregates",
		"SELECT ok" + strings.Repeat(" BETWEEN ok AND ok", 40) + " FROM t":                         "limit on operations",
	} {
		if _, err := pinotLayouts()[0].ask(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %.200v, want %s", sql, err, want)
		}
	}
}

func TestPlanningOfNamesAndGapfill(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT u.* FROM t": "u.* names no table",
		"SELECT id IN (SELECT id FROM t) FROM t LIMIT 1": "in(id,(SELECT id FROM t)) [[true]]",
		`SELECT GAPFILL(id, 'EPOCH', 0, 4, '1:MILLISECONDS', FILL(n, 'FILL_PREVIOUS_VALUE'), TIMESERIESON(k)) AS at, k, n
			FROM (SELECT id, 'x' AS k, id + 1 AS n FROM t WHERE id = 1) ORDER BY at DESC LIMIT 1, 3`: "at [[2 x 2] [1 x 2] [0 x 0]]",
	} {
		l := pinotLayouts()[0]
		rows, err := l.ask(sql)
		got := fmt.Sprint(err)
		if err == nil {
			result := l.engine.Run(context.Background(), engine.Request{SQL: sql}, catalog{layout: l})
			got = fmt.Sprint(result.Columns()[0].Name, " ", rows)
			result.Release()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %.200s, want %s", sql, got, want)
		}
	}
}

package engine

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMistakesHavePositions(t *testing.T) {
	c := requestsCatalog(t)
	for _, marked := range []string{ // with ‸ before the mistake
		"SELECT status ‸FORM t",
		"SELECT * ‸FORM t",
		"SELECT status FROM t ‸WHER ms > 1",
		"SELECT status FROM t ‸GROUPP BY status",
		"SELECT status FROM t ‸LIMT 5",
		"SELECT status total ‸t",
		"SELECT status AS form ‸t",
		"SELECT '🍇',\n  ‸stats FROM t",
		"SELECT 1 FROM t JOIN ‸nowhere ON true",
		"SELECT 1 + ‸no_such(ms) FROM t",
		"SELECT 1, ‸lower() FROM t",
		"SELECT DATE_TRUNC('day', ts), DATE_TRUNC(‸'fortnight', ts) FROM t",
		"SELECT COUNT(*) FROM t GROUP BY DATE_TRUNC('day', ts, ‸'Mars/Olympus')",
		"SELECT MAX(DATE_TRUNC(‸'fortnight', ts)) FROM t",
		"SELECT 1 FROM t WHERE ts > NOW() - INTERVAL ‸'2 fortnights'",
		"SELECT 1, ‸percentile(ms, 200) FROM t",
		"SELECT 1, ‸ntile() OVER () FROM t",
		"SELECT 1, ‸rank() FROM t",
		"SELECT status, ‸path, COUNT(*) FROM t GROUP BY status",
		"SELECT MAX(path), lower(path), upper(‸path) FROM t GROUP BY 2",
		"SELECT status FROM t GROUP BY status HAVING MAX(ms) > ‸ms",
		"SELECT DISTINCT status FROM t ORDER BY ‸ms",
		"SELECT ‸* FROM t GROUP BY status",
		"SELECT status FROM t WHERE 1 < ‸COUNT(*)",
		"SELECT status FROM t ORDER BY ‸2",
		"SELECT 1 FROM t WHERE status IN (SELECT ‸ms FROM t GROUP BY status)",
	} {
		before, after, _ := strings.Cut(marked, "‸")
		line := strings.Count(before, "\n") + 1
		column := utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1
		var got struct {
			Exceptions []struct {
				Message      string
				Line, Column int
			}
		}
		err := json.Unmarshal(c.ask(before+after).AppendJSON(nil), &got)
		if err != nil || len(got.Exceptions) != 1 || got.Exceptions[0].Line != line || got.Exceptions[0].Column != column {
			t.Errorf("%s: got %+v, %v", marked, got.Exceptions, err)
		}
	}
	c.expect(t, "SELECT status FORM t", `150: line 1, column 15: "FORM" is no keyword: did you mean FROM?`, "SELECT status form FROM t", "200")
}

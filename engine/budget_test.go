package engine

import (
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
)

func TestOnlyTheRowsOfAFinishedSubqueryStayCounted(t *testing.T) {
	c := newTestCatalog(Options{Memory: 16 << 20})
	schema, rows := numbers(t, 20_000)
	c.add("t", schema, consuming(t, schema, rows, index.Options{}))
	const last = "SELECT code FROM t GROUP BY code ORDER BY MAX(id) DESC LIMIT 1"
	want := rows[3].Texts[19_999]
	c.expect(t,
		"SELECT "+strings.Repeat("("+last+"), ", 11)+"1", strings.Repeat(want+",", 11)+"1",
		"SELECT COUNT(*) FROM ("+strings.Repeat("("+last+") UNION ALL ", 11)+"("+last+"))", "12",
		"SELECT COUNT(*) FROM "+strings.Repeat("(SELECT DISTINCT code FROM ", 12)+"t"+strings.Repeat(")", 12), "20000",
	)
	if used := c.engine.memory.Used(); used != 0 {
		t.Errorf("%d bytes are still counted", used)
	}
}

func TestTheScratchOfExpressionsIsCounted(t *testing.T) {
	c := newTestCatalog(Options{Memory: 4 << 20})
	schema, rows := numbers(t, 3000)
	c.add("t", schema, consuming(t, schema, rows, index.Options{}))
	const refused = "245: the query needs more than its 2 MiB of memory for computing its expressions…"
	c.expect(t,
		"SELECT MAX(LENGTH(REPEAT(code, 400))) FROM t", refused,
		"SELECT COUNT(*) FROM t WHERE LENGTH(REPEAT(code, 400)) < 0", refused,
		"SELECT LENGTH(REPEAT(code, 400)) FROM t GROUP BY code LIMIT 3000", "245: …",
		"SELECT MAX(LENGTH(REPEAT(code, 4))) FROM t", "44",
	)
}

func TestFilledRowsAreCounted(t *testing.T) {
	const sql = "SELECT GAPFILL(t, '1:SECONDS:EPOCH', 0, 100000, '1:SECONDS', TIMESERIESON(k)) AS t, k FROM (SELECT 1 AS t, 'a' AS k)"
	newTestCatalog(Options{Memory: 4 << 20}).expect(t, sql, "245: the query needs more than its 2 MiB of memory for GAPFILL…")
}

func TestTheCopiesForAnotherNodeAreCounted(t *testing.T) {
	c := newTestCatalog(Options{Memory: 10 << 20})
	schema, rows := numbers(t, 20_000)
	table := c.add("t", schema, consuming(t, schema, rows, index.Options{}))
	const wide = "SET maxExecutionThreads=1; SELECT COUNT(*) FROM t GROUP BY RPAD(code, 100, 'x') LIMIT 1"
	c.expect(t, wide, "1")
	table.remote = true
	c.expect(t, wide, "1") // from rows, once the groups have proved too large to send
	c.expect(t, "SET maxExecutionThreads=1; SELECT DISTINCTCOUNT(RPAD(code, 100, 'x')), MIN(id) FROM t",
		"245: the query needs more than its 5 MiB of memory for the repl…")
}

func TestMemoryAddedAfterAQueryHasEndedIsNotKept(t *testing.T) {
	e := New(Options{})
	memory := e.memory.Open()
	memory.Close()
	for _, bytes := range []int{1000, -300} {
		if err := memory.Add(bytes, "a straggler"); err != nil || e.memory.Used() != 0 {
			t.Errorf("%d bytes are counted: %v", e.memory.Used(), err)
		}
	}
}

// Unless the deadline reaches into a batch, and into one text of it, these take hours.
func TestATimeoutEndsACostlyExpression(t *testing.T) {
	c := newTestCatalog(Options{})
	schema, rows := numbers(t, 50)
	c.add("t", schema, consuming(t, schema, rows, index.Options{}))
	const costly = "REGEXP_LIKE(RPAD(code, 1000000, 'a'), '(a?){1000}(a?){1000}z')"
	c.expect(t,
		"SET timeoutMs=100; SELECT COUNT(*) FROM t WHERE "+costly, "250: …",
		"SET timeoutMs=100; SELECT "+costly+" FROM t GROUP BY code LIMIT 50", "250: …",
		"SET timeoutMs=100; SELECT MAX(REGEXP_LIKE(REPEAT('a', 1000000), '(a?){1000}(a?){1000}z')) FROM t", "250: …",
	)
}

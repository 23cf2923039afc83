package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/engine"
	"github.com/gamaydb/gamay/internal/index"
	"github.com/gamaydb/gamay/internal/segment"
)

// These cover selections, DISTINCT, groups and totals, with the common expressions and aggregate states.
var sentQueries = []string{
	`SELECT country, status, cost, sizes, upper(browser), CASE WHEN cost > 50 THEN 'high' ELSE 'low' END FROM t
		WHERE (status IN (404, 500) OR browser LIKE 'ed%') AND NOT cost BETWEEN 3 AND 9.5 ORDER BY cost DESC, 1, 2, 5 LIMIT 5`,
	"SELECT DISTINCT country, CAST(status AS STRING) FROM t WHERE country IS NOT NULL ORDER BY 1, 2",
	`SELECT country, COUNT(*), SUM(cost), MIN(cost), MAX(cost), AVG(cost), MINMAXRANGE(cost), SUMPRECISION(cost), SUMMV(sizes),
		COUNT(*) FILTER (WHERE status <> 200) FROM t GROUP BY country ORDER BY country`,
	`SET enableNullHandling = true; SELECT DISTINCTCOUNT(browser), DISTINCTCOUNT(cost), DISTINCTCOUNTHLL(cost), MODE(status),
		PERCENTILE(cost, 90), PERCENTILETDIGEST(cost, 50), VAR_POP(cost), COVAR_POP(cost, status), BOOL_OR(status = 500),
		LASTWITHTIME(status, status, 'INT'), MAX(cost) FILTER (WHERE status = 0) FROM t`,
}

// exchange is what a broker sent a server for a query, and what came back.
type exchange struct {
	SQL           string
	Scan, Partial []byte
}

// remoteTable lies on another node, which reply stands in for.
type remoteTable struct {
	file  *index.Segment
	reply func(scan []byte) []byte
}

func (r remoteTable) Table(string) (engine.Table, error) { return r, nil }
func (r remoteTable) TableNames() []string               { return nil }
func (r remoteTable) Info() engine.TableInfo {
	return engine.TableInfo{Name: "t", Schema: r.file.Schema()}
}

func (r remoteTable) Scan(ctx context.Context, scan *engine.Scan) (engine.Gathered, error) {
	request, err := scan.AppendBinary(nil)
	if err != nil {
		return engine.Gathered{}, err
	}
	partial, err := scan.DecodePartial(ctx, r.reply(request))
	return engine.Gathered{Partials: []*engine.Partial{partial}}, err
}

// During an upgrade, a broker of release 1 asks a server of this one, and the other way round.
func TestMessagesOfRelease1(t *testing.T) {
	file, err := index.Open("../../index/testdata/v1/startree.seg")
	check(t, err)
	defer file.Release()
	ctx, e := t.Context(), engine.New(engine.Options{})
	serve := func(request []byte) []byte {
		scan, err := e.DecodeScan(request)
		check(t, err)
		defer scan.Release()
		partial, err := e.Execute(ctx, scan, []segment.Snapshot{{Source: file.Source()}})
		check(t, err)
		reply, err := scan.AppendPartial(ctx, nil, partial)
		check(t, err)
		return reply
	}
	rows := func(result *engine.Result) string {
		answer, err := result.Collect(ctx)
		check(t, err)
		return fmt.Sprintf("%.9v", answer.Rows)
	}
	ask := func(sql string, reply func([]byte) []byte) *engine.Result {
		return e.Query(ctx, engine.Request{SQL: sql}, remoteTable{file, reply})
	}

	const name = "messages.jsonl"
	if toWrite(name) {
		var lines strings.Builder
		for _, sql := range sentQueries {
			x := exchange{SQL: strings.Join(strings.Fields(sql), " ")}
			rows(ask(sql, func(scan []byte) []byte { x.Scan, x.Partial = scan, serve(scan); return x.Partial }))
			check(t, json.NewEncoder(&lines).Encode(x))
		}
		writeFile(t, golden(name), lines.String())
	}
	for line := range strings.Lines(readFile(t, golden(name))) {
		var x exchange
		check(t, json.Unmarshal([]byte(line), &x))
		want := rows(e.QuerySegments(ctx, x.SQL, file))
		for old, reply := range map[string][]byte{"scan": serve(x.Scan), "partial result": x.Partial} {
			if got := rows(ask(x.SQL, func([]byte) []byte { return reply })); got != want {
				t.Errorf("%s\nwith the old %s gives %s, want %s", x.SQL, old, got, want)
			}
		}
		newer := append([]byte{future}, x.Partial[1:]...)
		_, err := ask(x.SQL, func([]byte) []byte { return newer }).Collect(ctx)
		expectNamed(t, fmt.Sprint(err), "query message")
	}
}

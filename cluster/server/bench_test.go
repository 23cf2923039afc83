package server

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const benchSchema = `{"schemaName": "t", "primaryKeyColumns": ["id"],
	"dimensionFieldSpecs": [{"name": "id", "dataType": "STRING"}, {"name": "status", "dataType": "STRING"}],
	"metricFieldSpecs": [{"name": "v", "dataType": "LONG"}],
	"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`

// scale returns a size that the environment may raise.
func scale(name string, small int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, small)
}

// restart kills the node, and returns the time from its next start to its first right answer.
func restart(p *apitest.Process, sql, rows string) time.Duration {
	p.Kill()
	began := time.Now()
	p.Launch()
	p.AwaitRows(sql, rows)
	return time.Since(began)
}

// BenchmarkStartWithManySegments times a real process. The full size is
//
//	GAMAY_SEGMENTS=10000 go test -run '^$' -bench StartWithManySegments -benchtime 5x ./cluster/server
func BenchmarkStartWithManySegments(b *testing.B) {
	const rows = 100
	segments, p := scale("GAMAY_SEGMENTS", 200), apitest.Serve(b)
	p.CreateTable(benchSchema, `{"tableName": "t", "tableType": "OFFLINE", "segmentsConfig": {"timeColumnName": "ts"},
		"tenants": {}, "tableIndexConfig": {}}`)
	var uploads errgroup.Group
	uploads.SetLimit(8)
	for n := range segments {
		file := smallSegment(b, n*rows, rows)
		uploads.Go(func() error {
			response, err := p.Send(http.MethodPost, fmt.Sprintf("/v2/segments?tableName=t&segmentName=s%d", n), file)
			if err == nil && response.Status != http.StatusOK {
				err = fmt.Errorf("upload: %d %s", response.Status, response.Body)
			}
			return err
		})
	}
	must(0, uploads.Wait())(b)

	var slowest time.Duration
	for b.Loop() {
		// The filter makes the query read each segment, where a bare count would need only their sizes.
		slowest = max(slowest, restart(p, "SELECT COUNT(*) FROM t WHERE v < 10", fmt.Sprintf("[[%d]]", 10*segments)))
	}
	b.ReportMetric(slowest.Seconds(), "s-to-first-answer")
	b.ReportMetric(cpuSeconds(b, p), "cpu-s-to-first-answer")
}

func smallSegment(b *testing.B, first, rows int) string {
	schema := &format.Schema{Fields: []format.Field{{Name: "v", Type: format.Long}, {Name: "ts", Type: format.Long}}}
	batch := vector.NewBatch(schema)
	for row := range int64(rows) {
		batch[0].Append(format.Value{Int: row * 37 % int64(rows)})
		batch[1].Append(format.Value{Int: epoch + int64(first) + row})
	}
	var file bytes.Buffer
	must(index.BuildBatch(background, &file, schema, batch, index.Options{}))(b)
	return file.String()
}

// BenchmarkUpsert pushes the same rows to a real process twice, without upsert and with it: every key once, and a
// quarter as many updates of random keys in between. The full size is
//
//	GAMAY_KEYS=20000000 go test -run '^$' -bench 'Upsert$' -benchtime 1x -timeout 30m ./cluster/server
func BenchmarkUpsert(b *testing.B) {
	keys := scale("GAMAY_KEYS", 200_000)
	for b.Loop() {
		plain, plainRate := ingestKeys(b, "", keys)
		b.ReportMetric(cpuSeconds(b, plain), "append-cpu-s")
		restart(plain, "SELECT COUNT(*) FROM t", fmt.Sprintf("[[%d]]", keys+keys/4))
		plainMemory := anonymousMemory(b, plain)
		plain.Kill()

		p, rate := ingestKeys(b, `"upsertConfig": {"mode": "FULL"},`, keys)
		b.ReportMetric(cpuSeconds(b, p), "upsert-cpu-s")
		down := restart(p, "SELECT COUNT(*) FROM t", fmt.Sprintf("[[%d]]", keys))
		b.ReportMetric(cpuSeconds(b, p), "cpu-s-to-first-answer")
		b.ReportMetric(plainRate, "append-rows/s")
		b.ReportMetric(rate, "upsert-rows/s")
		b.ReportMetric(down.Seconds(), "s-to-first-answer")
		b.ReportMetric(number(b, `gamay_primaryKeysBytes\S+ (\S+)`, p.Get("/metrics"))/float64(keys), "map-B/key")
		b.ReportMetric((anonymousMemory(b, p)-plainMemory)/float64(keys), "process-B/key")
		p.Kill()
	}
}

func number(b *testing.B, pattern, text string) float64 {
	return must(strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(text)[1], 64))(b)
}

// cpuSeconds returns what the process has used since it started. Unlike its rates, that holds on a busy machine too.
func cpuSeconds(b *testing.B, p *apitest.Process) float64 {
	return number(b, `\nprocess_cpu_seconds_total (\S+)`, p.Get("/metrics"))
}

// anonymousMemory returns the process's resident bytes, without its mapped files. It needs Linux.
func anonymousMemory(b *testing.B, p *apitest.Process) float64 {
	return 1024 * number(b, `RssAnon:\s+(\d+)`, string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())))(b)))
}

// ingestKeys returns a node that holds the rows, and how many a second became visible.
func ingestKeys(b *testing.B, upsert string, keys int) (*apitest.Process, float64) {
	p := apitest.Serve(b)
	p.CreateTable(benchSchema, `{`+upsert+`"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"tenants": {}, "tableIndexConfig": {"noDictionaryColumns": ["id"]}, "routing": {"instanceSelectorType": "strictReplicaGroup"},
		"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [
			{"streamType": "push", "realtime.segment.flush.threshold.segment.rows": "1200000"}]}}}`)
	random, rows, began := rand.New(rand.NewPCG(1, 1)), keys+keys/4, time.Now()
	var lines []byte
	for row, fresh := 0, 0; row < rows; row++ {
		key := fresh
		if row%5 == 4 {
			key = random.IntN(fresh)
		} else {
			fresh++
		}
		lines = strconv.AppendUint(append(lines, `{"id":"`...), uint64(key)*0x9e3779b97f4a7c15, 16)
		lines = append(append(lines, `","status":"`...), []string{"new", "paid", "sent"}[row%3]...)
		lines = strconv.AppendInt(append(lines, `","v":`...), random.Int64N(10_000), 10)
		lines = append(strconv.AppendInt(append(lines, `,"ts":`...), epoch+int64(row), 10), "}\n"...)
		if row%10_000 == 9_999 || row == rows-1 {
			p.Post("/ingest/t", string(lines))
			lines = lines[:0]
		}
	}
	p.AwaitRows(fmt.Sprintf("SELECT COUNT(*) FROM t WHERE ts = %d", epoch+rows-1), "[[1]]")
	return p, float64(rows) / time.Since(began).Seconds()
}

func BenchmarkSnapshotOfTwentySegments(b *testing.B) {
	for name, top := range map[string]string{"plain": "", "upsert": fullUpsert} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, 1)
			a := r.add("a")
			r.create(layout{top: top})
			r.produce(0, 1950)
			r.awaitDone(19)
			r.awaitAll()
			route := routeOf(r.table())
			b.ReportAllocs()
			for b.Loop() {
				snapshot, _ := a.Snapshot(background, route, false)
				snapshot.Release()
			}
		})
	}
}

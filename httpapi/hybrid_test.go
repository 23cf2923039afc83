package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// hybrid is a table h whose halves the test fills.
type hybrid struct {
	apitest.Client
	pushed int
}

func newHybrid(t *testing.T, timeColumn, frequency string) *hybrid {
	h := &hybrid{Client: start(t)}
	h.CreateTable(schema("h", timeColumn), offline("h", frequency), pushed("h"))
	return h
}

func (h *hybrid) push(lines string) {
	h.Post("/ingest/h", lines)
	h.pushed += strings.Count(lines, "\n")
	h.AwaitRows("SELECT COUNT(*) FROM h_REALTIME", fmt.Sprintf("[[%d]]", h.pushed))
}

func (h *hybrid) commit() {
	job := field(h.T, h.Post("/tables/h/forceCommit", ""), "forceCommitJobId")
	h.AwaitBody("/tables/forceCommitStatus/"+job, `"numberOfSegmentsYetToBeCommitted":0`)
}

func (h *hybrid) useFormula() { h.Post("/tables/h/timeBoundary?mode=formula", "") }

// expect checks the boundary, the count of rows, and that the only warning, if parts are given, holds them.
func (h *hybrid) expect(boundary string, count int, parts ...string) {
	h.T.Helper()
	if got, want := field(h.T, h.Get("/debug/timeBoundary/h"), "timeValue"), fmt.Sprint(at(boundary).UnixMilli()); got != want {
		h.T.Fatalf("the boundary is %s, want %s, which is %s", got, want, boundary)
	}
	h.expectCount(count, parts...)
}

func (h *hybrid) expectCount(count int, parts ...string) {
	h.T.Helper()
	warnings := h.ExpectRows("SELECT COUNT(*) FROM h", fmt.Sprintf("[[%d]]", count)).Warnings
	if len(warnings) != min(len(parts), 1) {
		h.T.Fatalf("warnings are %q", warnings)
	}
	holds(h.T, strings.Join(warnings, ""), parts...)
}

// adjoining has three offline rows, and two realtime ones from a second after the last of those.
func adjoining(t *testing.T) *hybrid {
	h := newHybrid(t, millisColumn, "HOURLY")
	h.Upload("h", rowsAt("2023-01-09T16:00:00", "2023-01-09T17:41:17", "2023-01-09T18:41:17"))
	h.push(rowsAt("2023-01-09T18:41:18", "2023-01-09T21:00:00"))
	return h
}

func TestTheFormulaWarnsOfTheHiddenHourUntilItIsPinned(t *testing.T) {
	t.Parallel()
	h := adjoining(t)
	h.useFormula()
	h.expect("2023-01-09T17:41:17", 4, "hides offline rows from 2023-01-09T18:00:00Z to 2023-01-09T18:41:17Z",
		"DELETE /tables/h/timeBoundary")
	elsewhere := h.Query(fmt.Sprint("SELECT COUNT(*) FROM h WHERE ts > ", at("2023-01-09T19:00:00").UnixMilli()))
	if len(elsewhere.Warnings) > 0 {
		t.Errorf("a query outside the hidden hour is warned: %q", elsewhere.Warnings)
	}

	holds(t, h.Post("/tables/h/timeBoundary", ""), fmt.Sprint("updated to: ", at("2023-01-09T18:41:17").UnixMilli()))
	h.expect("2023-01-09T18:41:17", 5)
	h.Upload("h", rowsAt("2023-01-09T18:41:18", "2023-01-09T21:00:00"))
	h.expect("2023-01-09T18:41:17", 5)

	h.Delete("/tables/h/timeBoundary")
	holds(t, h.Get("/debug/timeBoundary/h"), `"mode":"gapless"`)
	h.expect("2023-01-09T20:00:00", 5)
}

func TestTheDefaultCountsEveryRowOnceThroughout(t *testing.T) {
	t.Parallel()
	h := adjoining(t)
	h.expect("2023-01-09T18:41:17", 5)

	// Offline catches up with part of what realtime has. Of its last hour, realtime lacks all before 18:41:18.
	h.Upload("h", rowsAt("2023-01-09T18:41:18"))
	h.expect("2023-01-09T18:41:17", 5)

	h.Upload("h", rowsAt("2023-01-09T18:41:19", "2023-01-09T21:00:00"))
	h.expect("2023-01-09T20:00:00", 6)
	h.Post("/tables/h/forceCommit", "")
	h.expect("2023-01-09T20:00:00", 6)

	h.Upload("h", rowsAt("2023-01-09T21:00:01", "2023-01-09T23:00:00"))
	h.expect("2023-01-09T23:00:00", 8)
}

func TestEmptyRealtimeHalfHidesNoOfflineRowSilently(t *testing.T) {
	t.Parallel()
	h := newHybrid(t, millisColumn, "DAILY")
	h.Expect(404, "GET", "/debug/timeBoundary/h", "")
	h.Expect(503, "POST", "/tables/h/timeBoundary", "")
	h.Upload("h", twoRows)
	h.expect("2023-01-01T12:00:00", 2)
	h.useFormula()
	h.expect("2022-12-31T12:00:00", 0, "hides offline rows from 2023-01-01T00:00:00Z to 2023-01-01T12:00:00Z")
	for _, mode := range []string{"pinned", "gapless"} {
		h.Post("/tables/h/timeBoundary?mode="+mode, "")
		h.expect("2023-01-01T12:00:00", 2)
	}
}

func wholeDay(day int) string {
	return rowsAt(fmt.Sprintf("2023-01-%02dT00:00:05", day), fmt.Sprintf("2023-01-%02dT12:00:00", day),
		fmt.Sprintf("2023-01-%02dT23:59:50", day))
}

func TestDayMissingFromTheOfflineHalfCountsByDefaultAndRaisesTheFormulasWarning(t *testing.T) {
	t.Parallel()
	h := newHybrid(t, millisColumn, "DAILY")
	for day := 1; day <= 5; day++ {
		h.push(wholeDay(day))
		if day != 2 {
			h.Upload("h", wholeDay(day))
		}
	}
	h.expect("2023-01-04T23:59:50", 15)
	h.useFormula()
	h.expect("2023-01-04T23:59:50", 12, "hides realtime rows from 2023-01-01T23:59:50.001Z to 2023-01-03T00:00:04.999Z")
	h.Upload("h", wholeDay(2))
	h.expect("2023-01-04T23:59:50", 15)
}

func TestADayMissingInsideASegmentCountsAndOutlastsRetention(t *testing.T) {
	t.Parallel()
	h := &hybrid{Client: start(t)}
	h.CreateTable(schema("h", millisColumn), offline("h", "DAILY"), keptFor("7", pushed("h")))
	h.Upload("h", wholeDay(1)+wholeDay(3)+wholeDay(4)+wholeDay(5))
	for day := 1; day <= 3; day++ {
		h.push(wholeDay(day))
		h.commit()
	}
	h.expectCount(15)
	for _, mode := range []string{"formula", "pinned", "gapless"} {
		h.Post("/tables/h/timeBoundary?mode="+mode, "")
		runRetention(h.Client)
		h.ExpectRows("SELECT COUNT(*) FROM h_REALTIME", "[[3]]")
	}
	h.expectCount(15)
	holds(t, h.Get("/alerts"), "retentionHeldBack")

	h.Upload("h", wholeDay(2))
	runRetention(h.Client)
	h.ExpectRows("SELECT COUNT(*) FROM h_REALTIME", "[[0]]")
	h.expectCount(15)
}

func TestRowsBetweenTwoSegmentsCountAndOutlastRetention(t *testing.T) {
	t.Parallel()
	h := &hybrid{Client: start(t)}
	h.CreateTable(schema("h", millisColumn), offline("h", "HOURLY"), keptFor("7", pushed("h")))
	h.Upload("h", rowsAt("2023-01-01T10:00:00", "2023-01-01T10:59:00"))
	h.Upload("h", rowsAt("2023-01-01T11:00:00", "2023-01-01T11:30:00", "2023-01-02T00:00:00"))
	h.push(rowsAt("2023-01-01T10:00:00", "2023-01-01T11:30:00"))
	h.commit()
	h.push(rowsAt("2023-01-01T10:59:00", "2023-01-01T10:59:30", "2023-01-01T11:00:00"))
	h.commit()
	h.expectCount(6)
	runRetention(h.Client)
	h.ExpectRows("SELECT COUNT(*) FROM h_REALTIME", "[[3]]")
	h.expectCount(6)
}

func TestTheNewestPeriodGoesToTheHalfWithMoreRowsAndOlderOnesToTheFiles(t *testing.T) {
	t.Parallel()
	h := newHybrid(t, `"dataType":"INT","format":"1:DAYS:EPOCH"`, "DAILY")
	rows := func(city string, day, n int) string {
		return strings.Repeat(fmt.Sprintf(`{"city":%q,"ts":%d}`+"\n", city, 19000+day), n)
	}
	const query = "SELECT ts - 19000 = 2, city, COUNT(*) FROM h WHERE ts < 19003 GROUP BY 1, 2 ORDER BY 1"
	h.Upload("h", rows("file", 1, 2)+rows("file", 2, 4))
	h.push(rows("stream", 1, 3) + rows("stream", 2, 3))
	h.ExpectRows(query, `[[false,"file",2],[true,"file",4]]`)
	h.push(rows("stream", 2, 5))
	h.ExpectRows(query, `[[false,"file",2],[true,"stream",8]]`)
	h.commit()
	h.ExpectRows(query, `[[false,"file",2],[true,"stream",8]]`)
	h.Upload("h", rows("file", 2, 3)+rows("file", 3, 1))
	h.ExpectRows(query, `[[false,"file",2],[true,"file",7]]`)
}

func TestOverwritingASegmentNeverChangesTheCount(t *testing.T) {
	t.Parallel()
	h := newHybrid(t, millisColumn, "DAILY")
	h.push(wholeDay(1) + wholeDay(2) + wholeDay(3) + wholeDay(4) + wholeDay(5))
	uploadAs(h.Client, "h", "s", wholeDay(1))
	stop := apitest.Meanwhile(t, func() error {
		answer, err := h.Ask("SELECT COUNT(*) FROM h")
		if err == nil && answer.Rows() != "[[15]]" {
			err = fmt.Errorf("the count is %s, with %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})
	lines := wholeDay(1)
	for day := 2; day <= 5; day++ {
		lines += wholeDay(day)
		uploadAs(h.Client, "h", "s", lines)
	}
	stop()
}

func TestBoundaryFollowsAHalfPushedDayAndItsReplacement(t *testing.T) {
	t.Parallel()
	h := newHybrid(t, millisColumn, "DAILY")
	h.push(wholeDay(1) + wholeDay(2) + wholeDay(3))
	h.expectCount(9)
	uploadAs(h.Client, "h", "day1", wholeDay(1))
	uploadAs(h.Client, "h", "day2", rowsAt("2023-01-02T00:00:05", "2023-01-02T12:00:00"))
	h.expect("2023-01-01T12:00:00", 9) // both halves have a row at the boundary itself
	uploadAs(h.Client, "h", "day2", wholeDay(2))
	h.expect("2023-01-01T23:59:50", 9)
	h.Delete("/segments/h/day2")
	h.expect("2022-12-31T23:59:50", 9)
}

func TestTimeFarInTheFutureMovesNoBoundary(t *testing.T) {
	t.Parallel()
	h := adjoining(t)
	future := time.Now().UTC().AddDate(3, 0, 0)
	h.Upload("h", fmt.Sprintf(`{"id":9,"ts":%d}`, future.UnixMilli()))
	h.expect("2023-01-09T18:41:17", 6)
	h.Post("/tables/h/timeBoundary", "")
	h.expect("2023-01-09T18:41:17", 5, "hides offline rows from "+future.Format("2006"))
}

func TestEveryTimeFormatCountsEachRowOnce(t *testing.T) {
	t.Parallel()
	tokyo := time.FixedZone("Tokyo", 9*3600)
	layout := func(layout string, zone *time.Location) func(time.Time) any {
		return func(t time.Time) any { return `"` + t.In(zone).Format(layout) + `"` }
	}
	for _, c := range []struct {
		kind, format string
		spell        func(time.Time) any
		boundary     string
	}{
		{"INT", "1:DAYS:EPOCH", func(t time.Time) any { return t.Unix() / 86400 }, "19359"},
		{"INT", "EPOCH|MINUTES|5", func(t time.Time) any { return t.Unix() / 300 }, "5575812"},
		{"LONG", "1:SECONDS:EPOCH", func(t time.Time) any { return t.Unix() }, "1672743600"},
		{"STRING", "1:SECONDS:EPOCH", func(t time.Time) any { return fmt.Sprintf(`"%d"`, t.Unix()) }, "1672743600"},
		{"DOUBLE", "1:MILLISECONDS:EPOCH", func(t time.Time) any { return t.UnixMilli() }, "1672743600000"},
		{"LONG", "1:MICROSECONDS:EPOCH", func(t time.Time) any { return t.UnixMicro() + 500 }, "1672743600000999"},
		{"TIMESTAMP", "TIMESTAMP", func(t time.Time) any { return t.UnixMilli() }, "2023-01-03 11:00:00.0"},
		{"INT", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", func(t time.Time) any { return t.Format("20060102") }, "20230102"},
		{"STRING", "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|Asia/Tokyo", layout("2006-01-02 15:04", tokyo), "2023-01-03 20:00"},
		{"STRING", "SIMPLE_DATE_FORMAT", layout("2006-01-02T15:04:05.000Z", time.UTC), "2023-01-03T11:00:00.000Z"},
	} {
		t.Run(c.kind+" "+c.format, func(t *testing.T) {
			t.Parallel()
			h := newHybrid(t, fmt.Sprintf(`"dataType":%q,"format":%q`, c.kind, c.format), "HOURLY")
			days := func(from, to int) (lines string) {
				for day := from; day <= to; day++ {
					lines += fmt.Sprintf(`{"id":%d,"ts":%v}`+"\n", day, c.spell(time.Date(2023, 1, day, 12, 0, 0, 0, time.UTC)))
				}
				return lines
			}
			h.Upload("h", days(1, 3))
			h.push(days(2, 5))
			if got := field(t, h.Get("/debug/timeBoundary/h"), "timeValue"); got != c.boundary {
				t.Errorf("the boundary is %s, want %s", got, c.boundary)
			}
			for _, mode := range []string{"", "pinned", "formula", "gapless"} {
				if mode != "" {
					h.Post("/tables/h/timeBoundary?mode="+mode, "")
				}
				if answer := h.ExpectRows("SELECT id FROM h ORDER BY id", "[[1],[2],[3],[4],[5]]"); len(answer.Warnings) > 0 {
					t.Errorf("mode %q warns: %q", mode, answer.Warnings)
				}
			}
		})
	}
}

func TestBoundaryNeedsBothHalves(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	c.Upload("t", twoRows)
	holds(t, c.Expect(404, "POST", "/tables/t/timeBoundary", ""), "not hybrid")
	holds(t, c.Expect(400, "POST", "/tables/t/timeBoundary?mode=late", ""), "pinned, formula or gapless")
}

// BenchmarkHybridPointQuery measures a lookup among ten days of files, with a stream that has the last few of them.
func BenchmarkHybridPointQuery(b *testing.B) {
	day := func(day int) string {
		var lines strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&lines, `{"id":%d,"ts":%d}`+"\n", 2000*day+i, at("2023-01-01T00:00:00").AddDate(0, 0, day).UnixMilli()+int64(i)*43_200)
		}
		return lines.String()
	}
	for _, overlap := range []int{0, 3} {
		node := nodetest.Start(b, cluster.Options{}, httpapi.Options{})
		h := &hybrid{Client: node.Client}
		h.CreateTable(schema("h", millisColumn), offline("h", "DAILY"), pushed("h"))
		for i := range 10 {
			h.Upload("h", day(i))
		}
		h.push(day(10))
		for i := 10 - overlap; i < 10; i++ {
			h.push(day(i))
			h.commit()
		}
		for name, filter := range map[string]string{"always": "", "lately": " AND ts > 1673222400000"} {
			b.Run(fmt.Sprint("overlap=", overlap, "/", name), func(b *testing.B) {
				request := engine.Request{SQL: "SELECT COUNT(*), MAX(ts) FROM h WHERE id = 17000" + filter}
				b.ReportAllocs()
				for b.Loop() {
					node.Node.Run(b.Context(), request, nil).Release()
				}
			})
		}
	}
}

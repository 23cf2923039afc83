package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/cluster/hybrid"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// minutesSession works on a table r. It writes the time 2026-03-DD HH:MM as the number DDHHMM, which a row has in v too.
type minutesSession struct {
	loadSession
	node *cluster.Node
}

func startEmpty(t *testing.T) minutesSession {
	n := nodetest.Start(t, cluster.Options{}, httpapi.Options{})
	return minutesSession{loadSession{Client: n.Client}, n.Node}
}

func startMinutes(t *testing.T, settings string) minutesSession {
	s := startEmpty(t)
	s.Query("CREATE TABLE r (ts TIMESTAMP, v INT) WITH (stream = 'push', time_column = ts" + settings + ")")
	return s
}

func minuteOf(v int) string {
	return fmt.Sprintf("2026-03-%02dT%02d:%02d:00Z", v/10000, v/100%100, v%100)
}

func (s minutesSession) insert(table string, minutes ...int) {
	var rows []string
	for _, v := range minutes {
		rows = append(rows, fmt.Sprintf("('%s', %d)", minuteOf(v), v))
	}
	s.Query("INSERT INTO " + table + " VALUES " + strings.Join(rows, ", "))
}

func (s minutesSession) file(minutes ...int) string {
	text := "ts,v\n"
	for _, v := range minutes {
		text += fmt.Sprintf("%s,%d\n", minuteOf(v), v)
	}
	return s.csv(text)
}

func (s minutesSession) replace(from, to int, minutes ...int) {
	s.T.Helper()
	s.expectOutput("Loaded", "--table", "r", "--replace", minuteOf(from)+".."+minuteOf(to), s.file(minutes...))
}

func (s minutesSession) expect(minutes ...int) {
	s.T.Helper()
	s.ExpectRows("SELECT v FROM r ORDER BY v LIMIT 100", "[["+strings.Trim(strings.ReplaceAll(fmt.Sprint(minutes), " ", "],["), "[]")+"]]")
	s.ExpectRows("SELECT COUNT(*) FROM r", fmt.Sprintf("[[%d]]", len(minutes)))
}

func TestNewRowsStillGoThroughTheStreamAfterAReplace(t *testing.T) {
	s := startMinutes(t, "")
	s.insert("r", 10515, 10920, 10930)
	s.replace(10500, 10530, 10510, 10520)
	s.expectOutput("through its stream", "--table", "r", s.file(10900, 10945, 100900))
	s.insert("r", 10925)
	s.expect(10510, 10520, 10900, 10920, 10925, 10930, 10945, 100900)
	s.ExpectRows("SELECT COUNT(*) FROM r_OFFLINE", "[[2]]")
}

func TestCorrectionsNeitherHideLateRowsNorGiveWayToThem(t *testing.T) {
	s := startMinutes(t, "")
	s.insert("r", 10530, 90530)
	s.replace(10500, 10600, 10510, 10550)
	s.replace(90500, 90600, 90510, 90550)
	s.insert("r", 10515, 10516, 90515, 90516)
	all := []int{10510, 10515, 10516, 10550, 90510, 90515, 90516, 90550}
	s.expect(all...)
	s.Query("OPTIMIZE TABLE r")
	s.expect(all...)
	offline, _ := s.node.Parts().View().Halves("r")
	if times := hybrid.CoverageOf(offline).Superseded(); len(times) > 0 {
		t.Errorf("retention may drop the streamed rows of %v", times)
	}

	s.replace(10540, 10545, 10542) // which keeps the rest of a segment
	s.insert("r", 10510, 10550, 90520)
	all = []int{10510, 10510, 10515, 10516, 10542, 10550, 10550, 90510, 90515, 90516, 90520, 90550}
	s.expect(all...)

	restored := startEmpty(t)
	restored.Post("/restore", s.Post("/backup", ""))
	restored.AwaitRows("SELECT COUNT(*) FROM r", fmt.Sprintf("[[%d]]", len(all)))
	restored.insert("r", 90551)
	restored.expect(append(all, 90551)...)
}

func TestADeclaredHalfStillStandsInForTheStreamAroundACorrection(t *testing.T) {
	s := startMinutes(t, `, offline = '{"segmentsConfig": {"timeColumnName": "ts"}}'`)
	s.insert("r_REALTIME", 10410, 10420, 10510, 10610)
	s.expectOutput("segment", "--table", "r", s.file(10410, 10430, 10510, 10610, 90000))
	s.expect(10410, 10430, 10510, 10610, 90000)
	s.replace(10500, 10600, 10505, 10550)
	s.insert("r_REALTIME", 10515)
	all := []int{10410, 10430, 10505, 10515, 10550, 10610, 90000}
	s.expect(all...)
	s.Query("OPTIMIZE TABLE r")
	s.expect(all...)

	// A boundary hides the late row, as it does any streamed one, but not the corrections.
	s.Expect(http.StatusOK, http.MethodPost, "/tables/r/timeBoundary", "")
	s.AwaitRows("SELECT v FROM r WHERE v BETWEEN 10500 AND 10559 ORDER BY v", "[[10505],[10550]]")
}

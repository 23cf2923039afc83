package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// failingAt returns a session whose nth POST fails, before the server has seen it or else after.
func (s loadSession) failingAt(nth int, seen bool) loadSession {
	target, _ := url.Parse(s.URL)
	proxy, posts := httputil.NewSingleHostReverseProxy(target), make(chan struct{}, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts <- struct{}{}
		}
		if r.Method != http.MethodPost || len(posts) != nth {
			proxy.ServeHTTP(w, r)
			return
		}
		if seen {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	s.T.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func TestAReplacementThatFailsAtAnyCallLeavesTheOldRowsOrTheNew(t *testing.T) {
	s := loadSession{Client: nodetest.Start(t, cluster.Options{}, httpapi.Options{}).Client}
	path := s.csv("id,ts\n2,2026-03-02 12:00:00\n5,2026-03-02 12:30:00\n")
	const oldRows, newRows = "[[2,20],[3,0]]", "[[2,12],[5,12]]"
	for key, calls := range map[string]int{"": 4, "PRIMARY KEY": 1} {
		for step := range 2 * calls {
			table := fmt.Sprintf("t%d_%d", calls, step)
			args, rows := []string{"--table", table, "--replace", "2026-03-02..2026-03-03", path}, "SELECT id, HOUR(ts) FROM "+table+" ORDER BY id"
			s.Query("CREATE TABLE " + table + " (id INT " + key + ", ts TIMESTAMP) WITH (stream = 'push', time_column = ts)")
			s.Query("INSERT INTO " + table + " VALUES (2, TIMESTAMP '2026-03-02 20:00:00'), (3, TIMESTAMP '2026-03-02 00:00:00')")
			s.failingAt(step/2+1, step%2 == 1).expectError("502", args...)
			want := oldRows
			if step == 2*calls-1 {
				want = newRows
			}
			s.AwaitRows(rows, want)
			s.expectOutput("Loaded 2 rows", args...)
			s.AwaitRows(rows, newRows)
		}
	}
}

func TestALoadGoesInPiecesOnlyWhereASecondRunDoublesNothing(t *testing.T) {
	s := loadSession{Client: nodetest.Start(t, cluster.Options{IngestMemory: 1 << 20}, httpapi.Options{}).Client}
	var rows strings.Builder
	for i := range 30_000 { // more than one piece holds
		fmt.Fprintf(&rows, "%d,1,%s\n", i, strings.Repeat("x", 60))
	}
	path := s.csv("id,n,note\n" + rows.String())
	s.Query("CREATE TABLE plain (id INT, n INT, note TEXT) WITH (stream = 'push')")
	s.Query(`CREATE TABLE summed (id INT PRIMARY KEY, n INT, note TEXT)
		WITH (on_duplicate = 'merge', config = '{"upsertConfig": {"partialUpsertStrategies": {"n": "INCREMENT"}}}')`)
	for _, table := range []string{"plain", "summed"} {
		s.expectError("load fewer files", "--table", table, path)
		s.ExpectRows("SELECT COUNT(*) FROM "+table, "[[0]]")
	}
	s.Query("CREATE TABLE keyed (id INT PRIMARY KEY, n INT, note TEXT NOT NULL)")
	s.expectError("column note", "--table", "keyed", s.csv("id,n,note\n1,1,a\n2,1,\n"))
	s.failingAt(3, false).expectError("run the load again", "--table", "keyed", path)
	s.expectOutput("Loaded 30,000 rows", "--table", "keyed", path)
	s.AwaitRows("SELECT COUNT(*), SUM(n) FROM keyed", "[[30000,30000]]")
}

func TestARefusalAfterAnUnansweredTryLeavesALoadUnconfirmed(t *testing.T) {
	s := loadSession{Client: nodetest.Start(t, cluster.Options{}, httpapi.Options{}).Client}
	s.Query("CREATE TABLE t (id INT) WITH (stream = 'push')")
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var posts atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodPost:
			proxy.ServeHTTP(w, r)
		case posts.Add(1) == 1:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer front.Close()
	through, path := s, s.csv("id\n1\n")
	through.URL = front.URL
	through.expectError("either all of the rows or none", "--table", "t", path)
	through.expectError("nothing was loaded", "--table", "t", path)
	s.AwaitRows("SELECT id FROM t", "[[1]]")
}

//go:build integration

package exchange

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// exchanges has a query for each way in which rows travel.
var exchanges = map[string]string{
	"stream":    `SELECT SUM(r * id) FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY id) r FROM big) v`,
	"colocated": `SELECT SUM(r) FROM (SELECT ROW_NUMBER() OVER (ORDER BY a.id) r FROM big a JOIN small b ON a.k = b.k) v`,
	"broadcast": forced("broadcast") + `SELECT COUNT(*), SUM(a.id) FROM big a JOIN small b ON a.n = b.n`,
	"shuffle":   forced("shuffle") + `SELECT COUNT(*), SUM(a.id) FROM big a JOIN small b ON a.n = b.n`,
	"groups":    forced("shuffle") + `SELECT s, COUNT(*) FROM big GROUP BY s ORDER BY s`,
	"windows":   forced("shuffle") + `SELECT SUM(r * id) FROM (SELECT id, RANK() OVER (PARTITION BY s ORDER BY id) r FROM big) v`,
}

func (w *world) mend() {
	for _, link := range w.links {
		link.Rewrite(nil)
		link.Mend()
	}
}

// askWhileLosing loses a server at each of the calls that it is sent in turn, and shows check each answer.
func (w *world) askWhileLosing(query string, check func(apitest.Answer)) (losses int) {
	for n := int64(1); ; n++ {
		// A broker passes over a server that has just failed, so this takes whichever is the first to get so far.
		var lost atomic.Bool
		for _, link := range w.links {
			var calls atomic.Int64
			link.Rewrite(func(data []byte, reply bool) []byte {
				if !reply && bytes.HasPrefix(data, []byte("POST /node/stream")) && calls.Add(1) == n && lost.CompareAndSwap(false, true) {
					link.Cut()
				}
				return data
			})
		}
		answer, err := w.front.Ask(query)
		if err != nil {
			w.t.Fatal(err)
		}
		w.mend()
		if !lost.Load() {
			return losses
		}
		check(answer)
		losses++
	}
}

func TestIntegrationALostServerCostsOneRestart(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.load("big", 6000, 1000, true)
	w.load("small", 300, 150, true)
	for name, query := range exchanges {
		want := w.alone.Query(query).Rows()
		losses := w.askWhileLosing(query, func(answer apitest.Answer) {
			if len(answer.Exceptions) > 0 || answer.Rows() != want {
				t.Errorf("%s gives %.200s with %v, want %.200s", name, answer.Rows(), answer.Exceptions, want)
			}
		})
		if losses < 2 {
			t.Errorf("%s lost a server only %d times", name, losses)
		}
	}
	// The servers that missed the end of a query find out by themselves.
	w.awaitIdle()

	w.servers[1].Stop()
	for _, query := range exchanges {
		w.compare("", query)
	}

	// With no replica left of some segments, the answer says so.
	w.servers[2].Stop()
	for name, query := range exchanges {
		answer, err := w.front.Ask(query)
		if err != nil || len(answer.Exceptions) == 0 {
			t.Errorf("%s gives %.200s with %v", name, answer.Rows(), err)
		}
	}
}

func TestIntegrationServersKeepToTheReadersPace(t *testing.T) {
	w := newWorld(t, engine.Options{QueryMemory: 32 << 20})
	const rows, rowBytes = 150_000, 500
	w.load("big", rows, 1000, false)
	// begin reads just the start of an answer that is over twice the memory of its query.
	begin := func() io.ReadCloser {
		query := fmt.Sprintf(`{"sql":"SELECT rpad(s, %d, 'x') FROM big"}`, rowBytes)
		response, err := http.Post(w.front.URL+"/query/sql", "application/json", strings.NewReader(query))
		if err == nil {
			_, err = io.CopyN(io.Discard, response.Body, 4096)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { response.Body.Close() })
		return response.Body
	}
	finish := func(body io.Reader) (size int, end string) {
		rest, err := io.ReadAll(body)
		if err != nil {
			t.Fatal(err)
		}
		return len(rest), string(rest[max(bytes.LastIndex(rest, []byte("xx\"]")), 0):])
	}

	size, end := finish(begin())
	if size < rows*rowBytes || !strings.Contains(end, `"exceptions":[]`) {
		t.Errorf("the answer has %d bytes, and ends in %.900s", size, end)
	}

	// A reader who hangs up ends the work.
	begin().Close()
	w.awaitIdle()

	// Had the servers run ahead of the reader, they would have finished before the cut.
	body := begin()
	for _, link := range w.links {
		link.Cut()
	}
	size, end = finish(body)
	if size >= rows*rowBytes || !strings.Contains(end, `"errorCode":427`) {
		t.Errorf("the answer that broke off has %d bytes, and ends in %.900s", size, end)
	}
}

package broker

import (
	"context"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/config"
)

// Call implements engine.Network, with one engine for all servers.
func (f *fixture) Call(ctx context.Context, _, session string, task []byte, deliver func([]byte) error) ([]byte, error) {
	return f.engine.Serve(ctx, session, task, deliver)
}

func (f *fixture) End(string, string) {}

func TestASnapshotRetriesAndFlagsAsAScanDoes(t *testing.T) {
	const streamed = "SELECT COUNT(*) FROM (SELECT ROW_NUMBER() OVER (ORDER BY ts) r FROM t) v WHERE r > 0"
	const twice = "SELECT COUNT(*) FROM t WHERE key <= (SELECT MAX(key) FROM t)"
	for _, query := range []string{streamed, twice} {
		f := newFixture(t, config.Offline, 2, "", "a", "b")
		f.engine.Join(f)
		f.add(uploaded("s1", "a", "b"), uploaded("s2", "a", "b"))
		expect := func(rows, exception string) {
			t.Helper()
			for range 8 { // since each query begins with any replica
				answer, got := f.query(query), ""
				for _, e := range answer.Exceptions {
					got += e.Message
				}
				if answer.Rows() != rows || !strings.Contains(got, exception) || (got == "") != (exception == "") {
					t.Fatalf("%s gives %s with %q, want %s with %q", query, answer.Rows(), got, rows, exception)
				}
			}
		}
		f.lacks["a"] = "s1"
		expect("[[2]]", "")
		f.lacks["b"] = "s1"
		expect("[[1]]", "could not scan 1 segments: s1")
		clear(f.lacks)
		f.behind["a"] = []int{server.WholeServer}
		expect("[[2]]", "")
		f.behind["b"] = []int{server.WholeServer}
		expect("[[2]]", "the answer may be stale")
		if sessions := f.engine.Sessions(); len(sessions) > 0 {
			t.Errorf("the sessions %v are left", sessions)
		}
	}
}

// execute is what a server does with the segments that it has found.
func (f *fixture) execute(ctx context.Context, scan *engine.Scan, pin engine.Pin, segments []segment.Snapshot) (*engine.Partial, error) {
	if scan.Pins() {
		return nil, f.engine.Keep(pin, scan, engine.Pinned{Segments: segments, Release: func() {}})
	}
	return f.engine.Execute(ctx, scan, segments)
}

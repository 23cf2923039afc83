package server

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
)

// optimize merges and compacts the table, which must change no answer of a server.
func (m *model) optimize(n *node) {
	m.Helper()
	m.drain()
	m.agree()
	m.ok(m.ctl.Rewriter.Optimize(background, m.table()))
	m.expect(n)
}

// GAMAY_SEEDS sets how many histories are tried for each kind of table.
func TestMergesChangeNoKeyThroughRandomHistories(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("GAMAY_SEEDS"))
	forEachKind(t, []string{"full", "partial", "dedup"}, func(t *testing.T, kind string) {
		for seed := range max(seeds, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runMergedHistory(t, kind, uint64(seed)) })
		}
	})
}

func runMergedHistory(t *testing.T, kind string, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 2))
	m := newModel(t, kind, 2)
	nodes := []*node{m.add("a"), m.add("b")}
	m.create(layout{top: kind, replicas: 2, rows: 10, protocol: []string{blocking, pauseless}[seed/2%2], indexes: []string{"", sortedByNote}[seed%2]})
	for step := range int64(24) {
		for range random.IntN(40) {
			m.put(random.Int64N(80), version{(step + random.Int64N(4)) * hour, random.Int64N(100), fmt.Sprint(random.IntN(50)), random.IntN(8) == 0})
		}
		if n := nodes[random.IntN(2)]; step%2 == 0 {
			m.disturb(random, n)
		} else {
			m.optimize(n)
		}
		m.skew.Add(int64(max(time.Hour, commit.Lease))) // which ends the lease of a committer that was stopped
	}
	m.optimize(nodes[0])
	stored := 0
	for _, s := range m.segments() {
		stored += s.Rows
	}
	if stored != len(m.keys) {
		t.Errorf("%d rows are stored for %d keys", stored, len(m.keys))
	}
	nodes[0].wipe()
	m.agree()
}

package keys

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/config"
)

// between makes a change after the sealed segments, and takes a snapshot of the result.
func (p *partition) between(change func()) {
	p.index.parts = p.index.parts[:len(p.index.parts)-1]
	change()
	p.save()
	p.begin()
}

func TestSnapshotKeepsWhatADeletedSegmentDid(t *testing.T) {
	p := newPartition(t, "k:INT t:LONG d:BOOLEAN", byTime(config.Upsert{DeleteColumn: "d"}))
	p.add("1 1 0", "2 1 0", "3 1 0")
	p.seal()
	p.add("1 2 1", "2 2 0", "4 2 0", "5 2 0")
	p.seal()
	p.add("5 3 0")
	p.seal()
	p.between(func() { p.index.Delete([]int{1, 2}, 1) })
	p.restart(true)
	p.want("3 1 0")

	// Key 5 was replaced by a segment that stays deleted, and key 4 by a tie that came later.
	p.add("2 0 0", "4 2 1")
	p.seal()
	p.between(func() { p.check(p.index.Undelete(p.segment(1))) })
	p.want("2 2 0", "3 1 0")
	p.restart(true)
	p.add("1 1 0")
	p.want("2 2 0", "3 1 0")
}

func TestSnapshotKeepsComparisonValuesThatOnlyADeletedSegmentHad(t *testing.T) {
	p := newPartition(t, "k:INT a:LONG b:STRING", byTime(config.Upsert{Comparison: []string{"a", "b"}}))
	p.add("1 - feb")
	p.seal()
	p.add("1 9 -")
	p.seal()
	p.between(func() { p.index.Delete([]int{0}, 0) })
	p.restart(true)
	p.add("1 - dec")
	p.want("1 9 -")
}

func TestIncrementThatOverflowsIsRefused(t *testing.T) {
	for column, rows := range map[string][3]string{
		"INT": {"2147483647", "1", "-7"}, "LONG": {"-9223372036854775808", "-1", "4096"},
		"FLOAT": {"3e38", "3e38", "-3e38"}, "DOUBLE": {"1e308", "1e308", "-1e308"}, "DECIMAL(3,0)": {"999", "1", "-9"},
	} {
		t.Run(column, func(t *testing.T) {
			rules := byTime(config.Upsert{Partial: true, DefaultStrategy: config.Increment})
			p, without := newPartition(t, "k:INT t:LONG n:LONG x:"+column, rules), newPartition(t, "k:INT t:LONG n:LONG x:"+column, rules)
			p.add("1 1 1 " + rows[0])
			outcome := p.add("1 9 10 "+rows[1], "1 2 100 "+rows[2])
			if len(outcome.Refused) != 1 || outcome.Refused[0].Row != 0 || outcome.Refused[0].Column != "x" {
				t.Fatalf("refused %v", outcome.Refused)
			}
			without.add("1 1 1 "+rows[0], "1 2 100 "+rows[2])
			p.want(without.visible()...)
		})
	}
}

func TestRefusalsAgreeWithExactSums(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	p := newPartition(t, "k:INT t:LONG x:LONG d:BOOLEAN",
		byTime(config.Upsert{Partial: true, DefaultStrategy: config.Increment, DeleteColumn: "d"}))
	sums, times := map[int]int64{}, map[int]int{}
	rowsOf := func(refused []Refusal) (rows []int) {
		for _, refusal := range refused {
			rows = append(rows, refusal.Row)
		}
		return rows
	}
	for step := range 200 {
		var rows []string
		var want []int
		for row := range 1 + random.IntN(12) {
			key, time, x, deletes := random.IntN(5), step+random.IntN(3), int64(random.Uint64()), random.IntN(10)/9
			rows = append(rows, fmt.Sprint(key, time, x, deletes))
			sum := new(big.Int).Add(big.NewInt(sums[key]), big.NewInt(x))
			switch {
			case time < times[key]:
			case deletes == 1:
				sums[key], times[key] = 0, time
			case sum.IsInt64():
				sums[key], times[key] = sum.Int64(), time
			default:
				want = append(want, row)
			}
		}
		var foreseen []int
		trial := Trial{Rules: &p.rules}
		for i, row := range rows {
			refusal, err := trial.Try(p.index, p.batch(row))
			p.check(err)
			if refusal != nil {
				foreseen = append(foreseen, i)
			}
		}
		refused := p.add(rows...).Refused
		if !slices.Equal(rowsOf(refused), want) || !slices.Equal(foreseen, want) {
			t.Fatalf("step %d: refused %v and foresaw %v, want %v of %q", step, refused, foreseen, want, rows)
		}
		if step%7 == 0 {
			p.seal()
		}
	}
}

func TestKeysBeyondTheirShareOfMemoryGoToFiles(t *testing.T) {
	const keys, chunk = 100_000, 1000
	p := newPartition(t, "k:INT t:STRING", byTime(config.Upsert{}))
	pool, dir := budget.NewPool(0), filepath.Join(t.TempDir(), "later")
	pool.SetShare(budget.Keys, 1)
	p.memory = Memory{pool, dir}
	p.restart(false)
	rows := func(from int, time string) (rows []string) {
		for key := from; key < from+chunk; key++ {
			rows = append(rows, fmt.Sprint(key, " ", time))
		}
		return rows
	}
	failed := false
	for from := 0; from < keys; from += chunk {
		batch := p.batch(rows(from, "monday")...)
		admitted, _, err := p.index.Admit(&p.rules, batch)
		if err != nil && !failed && strings.Contains(err.Error(), "--memory-limit") { // and nothing has changed
			failed = true
			p.check(os.Mkdir(dir, 0o700))
			admitted, _, err = p.index.Admit(&p.rules, batch)
		}
		p.check(err)
		p.check(p.mutable.Append(admitted))
	}
	p.seal()
	p.restart(true)
	outcome := p.add(slices.Concat(rows(0, "friday"), rows(keys-chunk, "tuesday"))...)
	if !failed || p.index.Len() != keys || outcome.OutOfOrder != chunk || p.index.Valid(0).GetCardinality() != keys-chunk {
		t.Errorf("failed without a folder: %t; %d keys; %+v", failed, p.index.Len(), outcome)
	}
	if used := pool.Used(budget.Keys); used > 2<<shardBits*spillFrom || p.index.Size() < 32*keys {
		t.Errorf("%d of the index's %d bytes are in memory", used, p.index.Size())
	}
	p.index.Close()
	left, _ := os.ReadDir(dir)
	if used := pool.Used(budget.Keys); used != 0 || len(left) > 0 {
		t.Errorf("%d bytes and %d files are left", used, len(left))
	}
}

func TestSnapshotOfALargeSegmentReadsBack(t *testing.T) {
	const rows = 20_000_000
	random, words := rand.New(rand.NewPCG(1, 1)), make([]uint64, rows/64)
	for i := range words {
		words[i] = random.Uint64()
	}
	state := &SegmentState{Sequence: 7, rows: rows, dead: roaring.FromDense(words, false), forgotten: roaring.BitmapOf(3)}
	data, hash, err := (&Snapshot{Segments: []*SegmentState{state}}).Encode(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	read, readHash, err := DecodeSnapshot(data)
	if err != nil || readHash != hash || !read.Segment(7).dead.Equals(state.dead) || !read.Segment(7).forgotten.Equals(state.forgotten) {
		t.Fatalf("it reads back otherwise, with hash %s for %s: %v", readHash, hash, err)
	}
	if len(data) > rows/8*11/10 {
		t.Errorf("a bit for each of %d rows takes %d bytes", rows, len(data))
	}
}

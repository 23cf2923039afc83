package simulator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// merge takes the leader's rewrite one step further, as upkeep.Rewriter does. Any step may fail or be its last.
func (c *controller) merge() {
	if c.view.Leader != c.self() {
		c.swap = nil
		return
	}
	if c.swap != nil {
		c.commitMerge()
		return
	}
	if !c.tidy() && c.now.Before(c.mergeUntil) {
		c.stageMerge()
	}
}

// tidy clears away what one rewrite has left, and reports whether any has.
func (c *controller) tidy() bool {
	t, change := c.view.TableByID(tableID), &meta.Change{}
	lineages := t.Lineages()
	if len(lineages) == 0 {
		return false
	}
	var files []string
	for _, name := range lineages[0].Hidden() {
		files = append(files, t.Segment(name).Location)
		t.Delete(t.Segment(name), c.now, change.Table(tableID))
	}
	change.Table(tableID).Lineages[lineages[0].ID] = nil
	if c.write(change) {
		c.tally["lineages cleared while "+string(lineages[0].State)]++
		for _, location := range files {
			delete(c.deep, location)
		}
	}
	return true
}

func (c *controller) stageMerge() {
	t := c.view.TableByID(tableID)
	job := compaction.Plan(c.view, t, compaction.Observed{
		Now: c.now, Memory: 1 << 30, Urgent: true, Dropped: func(*meta.Segment) (int, bool) { return 0, true },
	})
	if job == nil || c.deepDown {
		return
	}
	var rows []int
	for _, input := range job.Inputs {
		rows = append(rows, c.deep[input.Location].rows...)
	}
	swap := compaction.NewSwap(fmt.Sprint(len(c.merged)), c.view, t, job)
	output := swap.AddOutput(completion.File{Rows: len(rows)})
	built := newFile(output.Name, rows)
	output.Hash, output.Location = built.hash, built.hash
	c.merged[output.Name], c.deep[built.hash], c.everDurable[built.hash] = rows, built, true
	change := &meta.Change{}
	if swap.Stage(c.view, swap.Outputs, func(string) bool { return false }, c.now, change) == nil && c.write(change) {
		c.swap = swap
	}
}

func (c *controller) commitMerge() {
	swap, change := c.swap, &meta.Change{}
	c.swap = nil
	if swap.Commit(c.view, c.now, change) != nil {
		return
	}
	if c.defect == keptInput {
		done := change.Table(tableID).Lineages[swap.ID]
		done.From = done.From[1:]
	}
	if c.write(change) {
		c.tally["merges"]++
	}
}

// fetchMerged loads a merged segment, which can only be downloaded.
func (r *replica) fetchMerged() {
	r.later(r.workTime(), func() {
		r.download()
		if r.sealed == nil {
			r.report(r.record.Name, meta.Replica{State: meta.Failed, Problem: r.problem})
			r.fetchMerged()
			return
		}
		r.report(r.record.Name, meta.Replica{State: meta.Online, Hash: r.sealed.hash})
	})
}

// checkShown holds after every write: the closed segments that queries see have each committed message once.
func (w *world) checkShown() {
	t := w.table()
	var shown [partitions][]int
	for s := range t.Segments() {
		if s.Status == meta.InProgress || t.Hidden(s.Name) {
			continue
		}
		shown[s.Stream.Partition] = append(shown[s.Stream.Partition], w.rowsOf(s)...)
		if s.Location != "" && w.deep[s.Location].hash != s.Hash {
			w.failf("the file of %s has been deleted", s.Name)
		}
	}
	for id, rows := range shown {
		slices.Sort(rows)
		if want := w.messages(id, 0, number(t.Partition(id).Offset)); !slices.Equal(rows, want) {
			w.failf("queries see other rows than were committed: %v, want %v", rows, want)
		}
	}
}

func playMerging(t *testing.T, seed int, setups []*meta.Change, planted defect) (tally, error) {
	w, err := newWorld(uint64(seed), setups, planted)
	if err != nil {
		t.Fatal(err)
	}
	w.merged, w.mergeUntil = map[string][]int{}, w.now.Add(storm+10*time.Second)
	return w.tally, w.run()
}

func TestMergesKeepEveryRowOnce(t *testing.T) {
	setups, total := setups(t), tally{}
	for seed := range fromEnvironment(t, "GAMAY_SCHEDULES", 2000) / 4 {
		counts, err := playMerging(t, seed, setups, noDefect)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for what, n := range counts {
			total[what] += n
		}
	}
	t.Log(total)
	for _, what := range []string{"merges", "lineages cleared while IN_PROGRESS", "lineages cleared while COMPLETED", "writes fenced"} {
		if total[what] == 0 {
			t.Errorf("no schedule reached this: %s", what)
		}
	}
}

func TestAMergeThatKeepsAnInputIsCaught(t *testing.T) {
	setups := setups(t)
	for seed := range 100 {
		if _, err := playMerging(t, seed, setups, keptInput); err != nil && strings.Contains(err.Error(), "other rows than were committed") {
			return
		}
	}
	t.Error("no schedule caught it")
}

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
	dropped := func(s *meta.Segment) (int, bool) { return c.deletedIn(t).Count(s.DeletesKey()), true }
	job := compaction.Plan(c.view, t, compaction.Observed{Now: c.now, Memory: 1 << 30, Urgent: true, Dropped: dropped})
	if job == nil || c.deepDown {
		return
	}
	var rows []int
	for _, input := range job.Inputs {
		rows = append(rows, c.remaining(t, input, c.deep[input.Location].rows)...)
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
	if c.lostRows(swap) && c.defect != ignoredDelete {
		c.tally["rewrites overtaken by a DELETE"]++
		return
	}
	if swap.Commit(c.view, c.now, change) != nil {
		if swap.From.CurrentSpec != c.view.TableByID(tableID).CurrentSpec {
			c.tally["rewrites overtaken by an ALTER"]++
		}
		return
	}
	if c.defect == keptInput {
		done := change.Table(tableID).Lineages[swap.ID]
		done.From = done.From[1:]
	}
	if c.write(change) {
		c.tally[string(swap.Kind)]++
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

// checkShown holds after every write: the closed segments that queries see have each committed message once, unless it
// has been deleted.
func (w *world) checkShown() {
	t := w.table()
	var shown [partitions][]int
	for s := range t.Segments() {
		if s.Status == meta.InProgress || t.Hidden(s.Name) {
			continue
		}
		shown[s.Stream.Partition] = append(shown[s.Stream.Partition], w.remaining(t, s, w.rowsOf(s))...)
		if s.Location != "" && w.deep[s.Location].hash != s.Hash {
			w.failf("the file of %s has been deleted", s.Name)
		}
	}
	for id, rows := range shown {
		slices.Sort(rows)
		want := w.messages(id, 0, number(t.Partition(id).Offset))
		want = slices.DeleteFunc(want, func(offset int) bool { return slices.Contains(w.erased[id], offset) })
		if !slices.Equal(rows, want) {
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
	for range w.random.IntN(12) {
		w.after(w.upTo(storm+5*time.Second), pick(w, []func(){w.deleteRow, w.deleteRow, w.alter}))
	}
	return w.tally, w.run()
}

func TestRewritesDeletesAndAltersKeepEveryRowOnce(t *testing.T) {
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
	for _, what := range []string{
		"merge", "compact", "rollup", "rewrites overtaken by a DELETE", "rewrites overtaken by an ALTER",
		"lineages cleared while IN_PROGRESS", "lineages cleared while COMPLETED", "writes fenced",
	} {
		if total[what] == 0 {
			t.Errorf("no schedule reached this: %s", what)
		}
	}
}

func TestDefectsOfRewritesAreCaught(t *testing.T) {
	setups := setups(t)
	for name, planted := range map[string]defect{"an input that is kept": keptInput, "a DELETE that is ignored": ignoredDelete} {
		t.Run(name, func(t *testing.T) {
			for seed := range 500 {
				if _, err := playMerging(t, seed, setups, planted); err != nil && strings.Contains(err.Error(), "other rows than were committed") {
					return
				}
			}
			t.Error("no schedule caught it")
		})
	}
}

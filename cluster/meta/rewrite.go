package meta

import (
	"iter"
	"slices"

	"github.com/gamaydb/gamay/ingest/completion"
)

// Rewritten describes a segment that a rewrite has made.
type Rewritten struct {
	// Task is the id of the rewrite.
	Task string `json:"task"`
	// Overwrote is when it took the place of its own earlier file, if it did.
	Overwrote int64 `json:"overwrote,omitempty"`
	// Merged says that it may have rows of several of the segments that were first stored.
	Merged bool `json:"merged,omitempty"`
	// Level names the level of a MergeRollupTask that it has been through.
	Level string `json:"level,omitempty"`
	// Moved says that it lies in an offline half, but has rows of the stream and answers for the times that those would.
	Moved bool `json:"moved,omitempty"`
	// LoadStamps spans the LoadStamp of each segment whose rows it has. It is nil if none had one.
	LoadStamps *completion.TimeRange `json:"loadStamps,omitempty"`
}

// Origin returns what rewrites have made of the segment, which is the zero value if none has.
func (s *Segment) Origin() Rewritten {
	if s.Rewritten == nil {
		return Rewritten{}
	}
	return *s.Rewritten
}

// StandsIn reports whether a segment of an offline half hides the streamed rows of its times, as their copy.
func (s *Segment) StandsIn() bool { return !s.Correction && !s.Origin().Moved }

// TakeRoleOf has a new segment, which keeps some rows of an old one, relate to the stream as that did.
func (s *Segment) TakeRoleOf(old *Segment) {
	s.Correction = old.Correction
	if old.Origin().Moved {
		s.Rewritten = &Rewritten{Task: old.Origin().Task, Moved: true}
	}
}

// RewriteHiding returns the rewrite that hides a segment, or nil. The segment is its output if it is Replacing or
// Reverted, and otherwise its input.
func (t *Table) RewriteHiding(segment string) *Lineage {
	l := t.hiding(segment)
	if l == nil || !l.Rewrite {
		return nil
	}
	return l
}

// hiding returns the lineage that hides a segment, or nil.
func (t *Table) hiding(segment string) *Lineage {
	if t.hidden == nil {
		return nil
	}
	return t.hidden()[segment]
}

// RewrittenSince yields the segments that a rewrite has hidden or shown since old.
func (t *Table) RewrittenSince(old *Table) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id, l := range t.lineages {
			if !l.Rewrite || old.lineages[id] == l {
				continue
			}
			for _, name := range slices.Concat(l.From, l.To) {
				if !yield(name) {
					return
				}
			}
		}
		for id, l := range old.lineages { // its outputs may have been shown in a view that the caller never saw
			if !l.Rewrite || l.State == Replaced || t.lineages[id] != nil {
				continue
			}
			for _, name := range l.To {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// Discard lists a file that a rewrite has no use for, to be deleted at once.
func (c *TableChange) Discard(s *Segment) {
	deleted := &Deleted{Segment: s, Discarded: true}
	c.Trash[deleted.Key()] = deleted
}

// Keep undoes Discard.
func (c *TableChange) Keep(s *Segment) { c.Trash[deletedKey(s.Name, s.Hash)] = nil }

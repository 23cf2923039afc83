package meta

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
)

// Naming says who chose the name of an uploaded segment.
type Naming string

// The namings. Release 1 recorded neither.
const (
	NamedByUser   Naming = "user"
	NameGenerated Naming = "generated"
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
}

// Origin returns what rewrites have made of the segment, which is the zero value if none has.
func (s *Segment) Origin() Rewritten {
	if s.Rewritten == nil {
		return Rewritten{}
	}
	return *s.Rewritten
}

// generatedName matches the end of a name that a load makes up: the time in milliseconds, and a number.
var generatedName = regexp.MustCompile(`_(\d{13})_\d+$`)

// UserNamed reports whether someone may upload the segment again in order to replace it, so that its name must stay.
func (s *Segment) UserNamed() bool { return s.NamedBy() == NamedByUser }

// NamedBy says who chose the segment's name.
//
// Where the record does not say, a name counts as generated only if a controller built the file, which gave it a Spec,
// and put the time of that moment into the name.
func (s *Segment) NamedBy() Naming {
	if s.Stream != nil {
		return NameGenerated
	}
	if s.Naming != "" {
		return s.Naming
	}
	match := generatedName.FindStringSubmatch(s.Name)
	if s.Spec == 0 || match == nil {
		return NamedByUser
	}
	stamp, _ := strconv.ParseInt(match[1], 10, 64) // thirteen digits always fit
	if time.UnixMilli(s.Created).Sub(time.UnixMilli(stamp)).Abs() > time.Minute {
		return NamedByUser
	}
	return NameGenerated
}

// RewriteHiding returns the rewrite that hides a segment, or nil. The segment is its output if it is Replacing or
// Reverted, and otherwise its input.
func (t *Table) RewriteHiding(segment string) *Lineage {
	if t.hidden == nil {
		return nil
	}
	l := t.hidden()[segment]
	if l == nil || !l.Rewrite {
		return nil
	}
	return l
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

// ReplaceCheckpoint gives a partition another checkpoint, and discards the one that it has.
func (t *Table) ReplaceCheckpoint(partition int, next completion.Checkpoint, change *TableChange) {
	p := new(*t.Partition(partition))
	change.Discard(p.CheckpointFile())
	p.Keys.Checkpoint = next
	change.Partitions[p.ID] = p
	change.Keep(p.CheckpointFile())
}

// RequestCheckpoint has a partition of an upsert or dedup table commit its consuming segment, and then put its dead rows
// on record.
func (t *Table) RequestCheckpoint(partition int, change *TableChange) {
	requested := t.changeKeys(partition, change)
	change.Partitions[partition].Keys.Requested = *requested
}

// AwaitsCheckpoint reports whether a checkpoint has been requested, and is not yet committed.
func (p *Partition) AwaitsCheckpoint() bool {
	return p.Keys.Requested.Version > p.Keys.Checkpoint.Version
}

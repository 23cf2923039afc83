package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
)

// SegmentRef names a segment whose end is fixed. A replica that has consumed more than Rows leaves the rest out.
type SegmentRef struct {
	Name string
	Rows int
	// Hash, unless it is empty, is that of the only file that will do. Otherwise an overwritten file answers until the
	// new one is loaded.
	Hash string
}

// Tail stands for every segment of a partition from the sequence number From on, known to the caller or not.
type Tail struct{ Partition, From int }

// Missing is a segment that a snapshot had to leave out.
type Missing struct {
	Segment string
	// Partition and Sequence are -1 for a segment that no stream filled, or that the server does not know.
	Partition, Sequence int
	// InTail says that the segment was asked for by a Tail, not by name.
	InTail bool
	// OtherVersion says that the server has the segment, but not as the caller knows it.
	OtherVersion bool
	Cause        string
}

// Snapshot is some segments of a table at one moment. A tail is in it whole or not at all, and so is all that was asked
// of an upsert partition.
type Snapshot struct {
	Segments []segment.Snapshot
	// Cold holds the segments that have to be fetched, which are not among Segments.
	Cold    []segment.Cold
	Missing []Missing
	// Transient says that all that is missing is on its way.
	Transient bool
	// Outdated is the segment that has been so for longest, if any is.
	Outdated *Outdated

	held  []*content
	picks []pick
}

// pick is a segment that a snapshot is asked for.
type pick struct {
	*replica
	rows   int // how many it is to have, or unbounded
	inTail bool
}

// unbounded stands for the rows of a segment whose end is not fixed.
const unbounded = math.MaxInt

func (s *Segment) size() int {
	if s.Closed {
		return s.Rows
	}
	return unbounded
}

// gap is why a replica cannot answer.
type gap struct {
	cause     string // follows the segment's name
	transient bool
}

var snapshots = sync.Pool{New: func() any { return new(Snapshot) }}

// Snapshot returns the named segments and tails, which stay readable until it is released.
// allVersions shows the rows that upsert would hide.
func (t *Table) Snapshot(refs []SegmentRef, tails []Tail, allVersions bool) *Snapshot {
	s := snapshots.Get().(*Snapshot)
	s.Transient = true
	t.mu.RLock()
	defer t.mu.RUnlock()
	keyed := t.hidesRows() && !allVersions
	for _, ref := range refs {
		r := t.replicas[ref.Name]
		switch {
		case r != nil && r.listed() && r.segment.Pending != nil:
		case r == nil || !r.listed():
			s.Missing = append(s.Missing, Missing{Segment: ref.Name, Partition: -1, Sequence: -1, Cause: "is not known to the server"})
			s.Transient = false
		case ref.Hash != "" && (r.content != nil && r.content.Hash != ref.Hash || r.answersCold() && r.cold.hash != ref.Hash):
			s.Missing = append(s.Missing, Missing{Segment: ref.Name, Partition: -1, Sequence: -1, OtherVersion: true, Cause: "is being overwritten"})
			s.Transient = s.Transient && r.segment.Hash == ref.Hash
		default:
			s.picks = append(s.picks, pick{r, ref.Rows, false})
		}
	}
	if t.spec.Config.Keyed() && !allVersions {
		s.followSuccessors(t)
	}
	if !keyed {
		for i := range s.picks {
			s.add(s.picks[i : i+1])
		}
	}
	for _, tail := range tails {
		first := len(s.picks)
		s.pickTail(t.partitions[tail.Partition], tail.From)
		if !keyed {
			s.add(s.picks[first:])
		}
	}
	if keyed {
		s.addPartitions()
	}
	return s
}

func (s *Snapshot) pickTail(p *partition, from int) {
	if p == nil || s.missRewrittenTail(p, from) {
		return
	}
	for _, r := range p.replicas[p.from(from):] {
		if r.segment.Pending == nil {
			s.picks = append(s.picks, pick{r, r.segment.size(), true})
		}
	}
}

// add takes all of the picks or none.
func (s *Snapshot) add(picks []pick) {
	for _, p := range picks {
		if gap := p.gap(p.rows); gap != nil {
			s.miss(picks, p.replica, gap)
			return
		}
	}
	for _, p := range picks {
		if c := p.content; c != nil {
			s.hold(p.replica, c, min(c.shownRows(), p.rows))
		} else if p.answersCold() {
			s.Cold = append(s.Cold, p.coldSegment())
		}
	}
}

func (s *Snapshot) hold(r *replica, c *content, rows int) *segment.Snapshot {
	held := segment.Snapshot{Name: r.name, Source: c.first(rows), Consuming: c.file == nil, Describe: r.describe, Damaged: c.damaged}
	held.Origin = c
	if !r.segment.Closed {
		held.Freshness = r.partition.progress.freshness.Load()
	}
	outdated := r.outdated(c)
	if outdated != nil && (s.Outdated == nil || outdated.Since.Before(s.Outdated.Since)) {
		s.Outdated = outdated
	}
	s.held, s.Segments = append(s.held, c.acquire()), append(s.Segments, held)
	return &s.Segments[len(s.Segments)-1]
}

// virtualColumn returns what a column such as $startTime holds for the segment.
func (r *replica) virtualColumn(name string) []format.Value {
	text := func(text string) []format.Value { return []format.Value{{Type: format.String, Text: text}} }
	instant := func(millis int64) []format.Value { return []format.Value{{Type: format.Timestamp, Int: millis}} }
	switch s, _ := r.current(); {
	case name == "$partitionId" && s.Stream != nil:
		return text(strconv.Itoa(s.Stream.Partition))
	case name == "$crc" && s.Done:
		return text(s.Hash)
	case name == "$creationTime":
		return instant(s.Created.UnixMilli())
	case name == "$startTime" && s.Times != nil:
		return instant(s.Times.Min)
	case name == "$endTime" && s.Times != nil:
		return instant(s.Times.Max)
	}
	return nil
}

// miss leaves the picks out, because of a gap in blocker.
func (s *Snapshot) miss(picks []pick, blocker *replica, gap *gap) {
	s.Transient = s.Transient && gap.transient
	for _, p := range picks {
		missing := Missing{Segment: p.name, Partition: -1, Sequence: -1, InTail: p.inTail, Cause: gap.cause}
		if p.partition != nil {
			missing.Partition, missing.Sequence = p.partition.id, p.sequence
		}
		if p.replica != blocker {
			missing.Cause = fmt.Sprintf("cannot be read without %s, which %s", blocker.name, gap.cause)
		}
		s.Missing = append(s.Missing, missing)
	}
}

// gap returns nil if the replica can answer for a segment of that many rows. The caller holds Table.mu.
func (r *replica) gap(rows int) *gap {
	var cause string
	switch c := r.content; {
	case !r.segment.Assigned:
		return &gap{cause: "is not assigned to the server"}
	case c != nil && c.file != nil && (r.partition == nil || c.Hash == r.segment.Hash), r.answersCold():
		return nil
	case c == nil && rows != unbounded:
		cause = "is not loaded"
	case rows == unbounded && r.catchingUp():
		cause = "is catching up with its stream"
	case rows != unbounded && (c.rows() < rows || c.file != nil && c.rows() > rows):
		cause = fmt.Sprintf("has %d of its %d rows", c.rows(), rows)
	default:
		return nil
	}
	if r.problem != nil {
		return &gap{cause: cause + ": " + r.problem.Error()}
	}
	return &gap{cause: cause, transient: true}
}

// addPartitions takes the picks of an upsert table, a partition at a time.
func (s *Snapshot) addPartitions() {
	if len(s.Missing) > 0 { // an unknown segment could belong to any of them
		s.miss(s.picks, &replica{name: s.Missing[0].Segment}, &gap{cause: s.Missing[0].Cause})
		return
	}
	slices.SortFunc(s.picks, func(a, b pick) int { return cmp.Compare(a.partitionID(), b.partitionID()) })
	for rest := s.picks; len(rest) > 0; {
		p, n := rest[0].partition, 1
		for p != nil && n < len(rest) && rest[n].partition == p {
			n++
		}
		if p == nil {
			s.add(rest[:n])
		} else {
			p.keys.addTo(s, rest[:n])
		}
		rest = rest[n:]
	}
}

func (r *replica) partitionID() int {
	if r.partition == nil {
		return -1
	}
	return r.partition.id
}

// Release ends the use of the snapshot. Only Missing may be kept.
func (s *Snapshot) Release() {
	for _, c := range s.held {
		c.release()
	}
	clear(s.Segments)
	clear(s.held)
	clear(s.picks)
	*s = Snapshot{Segments: s.Segments[:0], held: s.held[:0], picks: s.picks[:0]}
	snapshots.Put(s)
}

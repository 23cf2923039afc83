package upkeep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta"
)

// ColdFilesMissing is the alert for cold segments that the deep store lacks. docs/monitoring.md says what to do about it.
const ColdFilesMissing = "coldFilesMissing"

// segmentsPerMove is how many files are checked before their records are written.
const segmentsPerMove = 16

// Tiering moves segments into their table's cold tier as they age, and back if the config changes.
type Tiering struct {
	auditor *Auditor

	running sync.Mutex
	settled map[string]settledTiers // by table id
}

// settledTiers is a state of a table in which every segment is in its tier, until a time.
type settledTiers struct {
	table *meta.Table
	until int64
}

// NewTiering returns the tiering of an auditor's deep store.
func NewTiering(auditor *Auditor) *Tiering {
	return &Tiering{auditor: auditor, settled: map[string]settledTiers{}}
}

// Run moves the segments that are due.
func (m *Tiering) Run(ctx context.Context) error {
	m.running.Lock()
	defer m.running.Unlock()
	l := m.auditor.leader
	maps.DeleteFunc(m.settled, func(id string, _ settledTiers) bool { return l.View().TableByID(id) == nil })
	return l.EachTable(func(t *meta.Table) error {
		now, settled := l.Now().UnixMilli(), m.settled[t.ID]
		if settled.table == t && now < settled.until {
			return nil
		}
		due, next := misplaced(t, now)
		if len(due) == 0 {
			m.settled[t.ID] = settledTiers{t, next}
		}
		for segments := range slices.Chunk(due, segmentsPerMove) {
			if err := m.move(ctx, t, segments, now); err != nil {
				return err
			}
		}
		return nil
	})
}

// tierAt returns the name of the tier in which a segment belongs at a time, or "".
func tierAt(t *meta.Table, s *meta.Segment, now int64) string {
	if now < t.ColdFrom(s) {
		return ""
	}
	return t.Config.ColdTier.Name
}

// misplaced returns the segments that can be moved to where they belong, and when the next one will be old enough.
func misplaced(t *meta.Table, now int64) (due []*meta.Segment, next int64) {
	next = math.MaxInt64
	for s := range t.Segments() {
		if from := t.ColdFrom(s); from > now {
			next = min(next, from)
		}
		if s.Tier != tierAt(t, s, now) && (s.Tier != "" || s.Location != "" && s.Arriving == "") {
			due = append(due, s)
		}
	}
	return due, next
}

// move reads the deep store's copy of each file through, before it lets the servers delete theirs.
func (m *Tiering) move(ctx context.Context, t *meta.Table, segments []*meta.Segment, now int64) error {
	var checked []*meta.Segment
	bad := map[string]bool{}
	for _, s := range segments {
		intact := true
		if s.Tier == "" {
			var err error
			if intact, err = m.auditor.intact(ctx, s); err != nil {
				return fmt.Errorf("segment %s: %w", s.Name, err)
			}
		}
		if intact {
			checked = append(checked, s)
		} else {
			bad[s.Location] = true
		}
	}
	err := m.auditor.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, was := range checked {
			s := t.Segment(was.Name)
			if s == nil || s.Location != was.Location || s.Tier == tierAt(t, s, now) || change.Len() >= t.BatchSize() {
				continue
			}
			change.Segments[s.Name] = s.Edit()
			change.Segments[s.Name].Tier = tierAt(t, s, now)
		}
		return nil
	})
	return errors.Join(err, m.auditor.forgetCopies(ctx, t, bad))
}

// alertColdFiles raises the alert if the deep store lacks the only copy of some segments, and otherwise clears it.
func (a *Auditor) alertColdFiles(t *meta.Table, missing map[string]bool) {
	latest := a.leader.View().TableByID(t.ID) // in which the segments that were deleted meanwhile are gone
	if latest == nil {
		return
	}
	var names []string
	for s := range latest.Segments() {
		if s.Cold() && missing[s.Location] {
			names = append(names, s.Name)
		}
	}
	var problem error
	if len(names) > 0 {
		problem = fmt.Errorf("the deep store lacks the files of %d cold segments, such as %s, and no server has a copy", len(names), names[0])
	}
	a.leader.Alert(ColdFilesMissing, t, problem)
}

// Package lineage replaces some of an offline table's segments by others, so that queries see all of one side.
package lineage

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Replacements starts, ends and reverts the replacements of segments.
type Replacements struct{ leader *leader.Leader }

// New returns the replacements of a controller.
func New(l *leader.Leader) *Replacements { return &Replacements{l} }

const (
	// lineageTTL is how long a replacement may stay unfinished, and how long a finished one can be reverted.
	lineageTTL = 24 * time.Hour
	// queryGrace is how long replaced segments stay, at the least, for the queries that were routed to them.
	queryGrace = time.Minute
)

// Start begins to replace segments of an offline table, and returns the replacement's id. Segments named in to,
// and those uploaded with the id, stay hidden until End. With force it reverts unfinished replacements in its way.
func (r *Replacements) Start(ctx context.Context, table string, from, to []string, force bool) (id string, err error) {
	t, err := r.leader.Half(table, config.Offline)
	if err != nil {
		return "", err
	}
	started := &meta.Lineage{ID: leader.NewID(), State: meta.Replacing, From: from, To: to, Changed: r.leader.Now().UnixMilli()}
	for _, l := range t.Lineages() {
		if err := r.clearConflicts(ctx, t, l, started, force); err != nil {
			return "", err
		}
	}
	return started.ID, r.leader.Settle(ctx, r.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		change.Lineages[started.ID] = started
		return checkStart(t, started)
	}))
}

// clearConflicts clears an earlier replacement that holds names which next needs. It also clears those that next makes
// obsolete, so that a table which is replaced again and again keeps two generations.
func (r *Replacements) clearConflicts(ctx context.Context, t *meta.Table, l, next *meta.Lineage, force bool) error {
	if l.State == meta.Replacing {
		if !force || !conflict(l, next) {
			return nil
		}
		if err := r.Revert(ctx, t.Name(), l.ID); err != nil {
			return err
		}
		return r.Clear(ctx, t, &meta.Lineage{ID: l.ID, State: meta.Reverted}, nil)
	}
	obsolete := (l.State == meta.Reverted || overlap(l.To, next.From)) && next.Changed-l.Changed > queryGrace.Milliseconds()
	if obsolete || overlap(l.Hidden(), next.To) {
		return r.Clear(ctx, t, l, nil)
	}
	return nil
}

func conflict(a, b *meta.Lineage) bool { return overlap(a.From, b.From) || overlap(a.To, b.To) }

func overlap(a, b []string) bool {
	inB := meta.NameSet(b)
	return slices.ContainsFunc(a, func(name string) bool { return inB[name] })
}

func checkStart(t *meta.Table, started *meta.Lineage) error {
	for _, l := range t.Lineages() {
		if l.State == meta.Replacing && conflict(l, started) {
			return refusal.Conflict.Errorf(
				"replacement %s is in progress on some of these segments: revert it, or pass forceCleanup=true", l.ID)
		}
	}
	for _, name := range started.From {
		if t.Segment(name) == nil || t.Hidden(name) {
			return refusal.Invalid.Errorf("segmentsFrom names %s, which table %s does not serve", name, t.Name())
		}
	}
	for _, name := range started.To {
		if err := config.CheckSegmentName(name); err != nil {
			return refusal.Invalid.Wrap(err)
		}
		if t.Segment(name) != nil {
			return refusal.Invalid.Errorf("segmentsTo names %s, which table %s has already", name, t.Name())
		}
	}
	return nil
}

// Superseded reports whether a replacement that has ended, either way, hides a segment for good.
func Superseded(t *meta.Table, name string) bool {
	return t.Hidden(name) && slices.ContainsFunc(t.Lineages(), func(l *meta.Lineage) bool {
		return l.State != meta.Replacing && slices.Contains(l.Hidden(), name)
	})
}

// Join adds uploaded segments to the replacement with the given id, if any.
func Join(t *meta.Table, id string, names []string, change *meta.TableChange) error {
	for _, name := range names {
		if Superseded(t, name) {
			return refusal.Conflict.Errorf("segment %s was replaced or reverted, and would stay hidden: give it another name", name)
		}
	}
	if id == "" {
		return nil
	}
	l, err := lineageIn(t, id, meta.Replacing)
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(l.To, name) {
			continue
		}
		if t.Segment(name) != nil {
			return refusal.Conflict.Errorf("table %s has a segment %s already, so a replacement cannot bring one", t.Name(), name)
		}
		l.To = append(slices.Clip(l.To), name)
	}
	change.Lineages[l.ID] = l
	return nil
}

// lineageIn returns a copy of a replacement that is in one of the given states.
func lineageIn(t *meta.Table, id string, states ...meta.LineageState) (*meta.Lineage, error) {
	l := t.Lineage(id)
	if l == nil {
		return nil, refusal.NotFound.Errorf("table %s has no replacement %s", t.Name(), id)
	}
	if !slices.Contains(states, l.State) {
		return nil, refusal.Conflict.Errorf("replacement %s is %s", id, l.State)
	}
	return new(*l), nil
}

// End shows the new segments in place of the old, at one stroke, once servers have them.
func (r *Replacements) End(ctx context.Context, table, id string) error {
	t, err := r.leader.Half(table, config.Offline)
	if err != nil {
		return err
	}
	l, err := lineageIn(t, id, meta.Replacing, meta.Replaced)
	if err != nil || l.State == meta.Replaced {
		return err
	}
	if err := r.leader.Settle(ctx, r.leader.AwaitLoaded(ctx, t, l.To)); err != nil {
		return err
	}
	return r.leader.Settle(ctx, r.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		l, err := lineageIn(t, id, meta.Replacing, meta.Replaced)
		if err != nil {
			return err
		}
		for _, name := range l.To {
			if s := t.Segment(name); s == nil || s.Arriving != "" {
				return refusal.Invalid.Errorf("segment %s has not been uploaded yet", name)
			}
		}
		l.State, l.Changed, change.Lineages[id] = meta.Replaced, r.leader.Now().UnixMilli(), l
		return nil
	}))
}

// Revert gives up a replacement. Once it has ended, that shows the old segments again.
func (r *Replacements) Revert(ctx context.Context, table, id string) error {
	t, err := r.leader.Half(table, config.Offline)
	if err != nil {
		return err
	}
	return r.leader.Settle(ctx, r.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		l, err := lineageIn(t, id, meta.Replacing, meta.Replaced, meta.Reverted)
		if err != nil {
			return err
		}
		if l.State == meta.Replaced {
			err = checkRevert(t, l)
		}
		l.State, l.Changed, change.Lineages[id] = meta.Reverted, r.leader.Now().UnixMilli(), l
		return err
	}))
}

func checkRevert(t *meta.Table, l *meta.Lineage) error {
	for _, later := range t.Lineages() {
		if later.State != meta.Reverted && overlap(later.From, l.To) {
			return refusal.Conflict.Errorf("replacement %s builds on this one: revert that first", later.ID)
		}
	}
	for _, name := range l.From {
		if t.Segment(name) == nil {
			return refusal.Conflict.Errorf("segment %s has been deleted, so its replacement cannot be reverted", name)
		}
	}
	return nil
}

// Clear deletes the segments that a replacement hides, and then its record. It stops if the state changes.
func (r *Replacements) Clear(ctx context.Context, t *meta.Table, l *meta.Lineage, keep *time.Duration) error {
	return r.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		latest := t.Lineage(l.ID)
		if latest == nil || latest.State != l.State {
			return nil
		}
		r.leader.DeleteBatch(t, latest.Hidden(), keep, change)
		if change.Len() == 0 {
			change.Lineages[l.ID] = nil
		}
		return nil
	})
}

// Expire reverts the replacements that were abandoned, and clears those that ended long ago.
func (r *Replacements) Expire(ctx context.Context, t *meta.Table) (err error) {
	for _, l := range t.Lineages() {
		switch {
		case err != nil || r.leader.Now().Sub(time.UnixMilli(l.Changed)) < lineageTTL:
		case l.State == meta.Replacing:
			err = r.Revert(ctx, t.Name(), l.ID)
		default:
			err = r.Clear(ctx, t, l, nil)
		}
	}
	return err
}

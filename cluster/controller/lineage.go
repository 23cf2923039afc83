package controller

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	// lineageLife is how long a replacement may stay unfinished, and how long a finished one can be reverted.
	lineageLife = 24 * time.Hour
	// queriesEnd is how long replaced segments stay, at the least, for the queries that were routed to them.
	queriesEnd = time.Minute
)

// StartReplace begins to replace segments of an offline table, and returns the replacement's id. Segments named in to,
// and those uploaded with the id, stay hidden until EndReplace. With force it reverts unfinished replacements in its way.
func (c *Controller) StartReplace(ctx context.Context, table string, from, to []string, force bool) (id string, err error) {
	t, err := c.half(table, config.Offline)
	if err != nil {
		return "", err
	}
	started := &meta.Lineage{ID: newID(), State: meta.Replacing, From: from, To: to, Changed: c.opts.Now().UnixMilli()}
	for _, l := range t.Lineages() {
		if err := c.makeWay(ctx, t, l, started, force); err != nil {
			return "", err
		}
	}
	return started.ID, c.settle(ctx, c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		change.Lineages[started.ID] = started
		return checkStart(t, started)
	}))
}

// makeWay clears an earlier replacement that holds names which next needs. It also clears those that next makes
// obsolete, so that a table which is replaced again and again keeps two generations.
func (c *Controller) makeWay(ctx context.Context, t *meta.Table, l, next *meta.Lineage, force bool) error {
	if l.State == meta.Replacing {
		if !force || !conflict(l, next) {
			return nil
		}
		if err := c.RevertReplace(ctx, t.Name(), l.ID); err != nil {
			return err
		}
		return c.clearLineage(ctx, t, &meta.Lineage{ID: l.ID, State: meta.Reverted}, nil)
	}
	obsolete := (l.State == meta.Reverted || overlap(l.To, next.From)) && next.Changed-l.Changed > queriesEnd.Milliseconds()
	if obsolete || overlap(l.Hidden(), next.To) {
		return c.clearLineage(ctx, t, l, nil)
	}
	return nil
}

func conflict(a, b *meta.Lineage) bool { return overlap(a.From, b.From) || overlap(a.To, b.To) }

func overlap(a, b []string) bool {
	inB := setOf(b)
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

// superseded reports whether a replacement that has ended, either way, hides a segment for good.
func superseded(t *meta.Table, name string) bool {
	return t.Hidden(name) && slices.ContainsFunc(t.Lineages(), func(l *meta.Lineage) bool {
		return l.State != meta.Replacing && slices.Contains(l.Hidden(), name)
	})
}

// joinReplacement adds an upload's segments to the replacement that it names, if any.
func joinReplacement(t *meta.Table, u upload, change *meta.TableChange) error {
	for _, name := range u.names() {
		if superseded(t, name) {
			return refusal.Conflict.Errorf("segment %s was replaced or reverted, and would stay hidden: give it another name", name)
		}
	}
	if u.replacement == "" {
		return nil
	}
	l, err := lineageIn(t, u.replacement, meta.Replacing)
	if err != nil {
		return err
	}
	for _, name := range u.names() {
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

// EndReplace shows the new segments in place of the old, at one stroke, once servers have them.
func (c *Controller) EndReplace(ctx context.Context, table, id string) error {
	t, err := c.half(table, config.Offline)
	if err != nil {
		return err
	}
	l, err := lineageIn(t, id, meta.Replacing, meta.Replaced)
	if err != nil || l.State == meta.Replaced {
		return err
	}
	if err := c.settle(ctx, c.awaitLoaded(ctx, t, l.To)); err != nil {
		return err
	}
	return c.settle(ctx, c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		l, err := lineageIn(t, id, meta.Replacing, meta.Replaced)
		if err != nil {
			return err
		}
		for _, name := range l.To {
			if s := t.Segment(name); s == nil || s.Arriving != "" {
				return refusal.Invalid.Errorf("segment %s has not been uploaded yet", name)
			}
		}
		l.State, l.Changed, change.Lineages[id] = meta.Replaced, c.opts.Now().UnixMilli(), l
		return nil
	}))
}

// RevertReplace gives up a replacement. Once it has ended, that shows the old segments again.
func (c *Controller) RevertReplace(ctx context.Context, table, id string) error {
	t, err := c.half(table, config.Offline)
	if err != nil {
		return err
	}
	return c.settle(ctx, c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		l, err := lineageIn(t, id, meta.Replacing, meta.Replaced, meta.Reverted)
		if err != nil {
			return err
		}
		if l.State == meta.Replaced {
			err = checkRevert(t, l)
		}
		l.State, l.Changed, change.Lineages[id] = meta.Reverted, c.opts.Now().UnixMilli(), l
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

// clearLineage deletes the segments that a replacement hides, and then its record. It stops if the state changes.
func (c *Controller) clearLineage(ctx context.Context, t *meta.Table, l *meta.Lineage, keep *time.Duration) error {
	return c.updateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		latest := t.Lineage(l.ID)
		if latest == nil || latest.State != l.State {
			return nil
		}
		c.deleteBatch(t, latest.Hidden(), keep, change)
		if change.Len() == 0 {
			change.Lineages[l.ID] = nil
		}
		return nil
	})
}

// expireLineages reverts the replacements that were abandoned, and clears those that ended long ago.
func (c *Controller) expireLineages(ctx context.Context, t *meta.Table) (err error) {
	for _, l := range t.Lineages() {
		switch {
		case err != nil || c.opts.Now().Sub(time.UnixMilli(l.Changed)) < lineageLife:
		case l.State == meta.Replacing:
			err = c.RevertReplace(ctx, t.Name(), l.ID)
		default:
			err = c.clearLineage(ctx, t, l, nil)
		}
	}
	return err
}

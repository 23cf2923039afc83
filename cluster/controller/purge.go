package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/refusal"
)

// PurgeNodes reaches every node, for a purge.
type PurgeNodes interface {
	CutLog(ctx context.Context, at *meta.Instance, tableID string) (end string, err error)
	Purge(ctx context.Context, at *meta.Instance, tableID string) error
}

// Place is somewhere that may hold a table's rows, and what a purge has done there.
type Place struct {
	Name   string
	Purged bool
	Detail string
}

// nodePurgeTimeout allows for a server that is still fetching the rewritten files.
const nodePurgeTimeout = 3 * time.Minute

// Purge erases the deleted rows and the dropped columns of one half of a table, wherever it can reach them.
func (c *Controller) Purge(ctx context.Context, t *meta.Table, nodes PurgeNodes) ([]Place, error) {
	// Rows in memory may have a dropped column, and the log can go only as far as the deep store has its rows.
	if err := c.Backups.sealRows(ctx, t, nodes.CutLog); err != nil {
		return nil, refusal.NotReady.Wrap(fmt.Errorf("cannot purge table %s: %w", t.Name(), err))
	}
	if err := c.Replacements.ClearEnded(ctx, t); err != nil {
		return nil, err
	}
	tainted, err := c.rewriteTainted(ctx, t)
	if err != nil {
		return nil, err
	}
	c.leader.AwaitKeyChanges(ctx, t) // segments that are being deleted are reported if they stay
	if err := c.Segments.purger.PurgeNow(ctx, t); err != nil {
		return nil, refusal.Unavailable.Wrap(fmt.Errorf("cannot purge table %s from the deep store: %w", t.Name(), err))
	}
	view := c.leader.View()
	latest := view.TableByID(t.ID)
	if latest == nil {
		return nil, meta.NoSuchTable(t.Name())
	}
	places := append([]Place{describeDeepStore(latest, tainted)}, purgeNodes(ctx, view, latest, nodes)...)
	if t.Realtime() && !t.Config.Pushed() {
		places = append(places, Place{"the " + t.Config.Stream.Type + " stream of " + t.Name(), false, "it keeps its messages: delete them there, or let them expire"})
	}
	return places, ctx.Err()
}

// rewriteTainted rewrites the segments that have deleted rows or a dropped column, and returns their keys.
func (c *Controller) rewriteTainted(ctx context.Context, table *meta.Table) (tainted []deletes.Key, err error) {
	t := c.leader.View().TableByID(table.ID)
	if t == nil {
		return nil, meta.NoSuchTable(table.Name())
	}
	deleted, err := c.Deletes.Load(ctx, t)
	if err != nil {
		return nil, err
	}
	dropped := len(t.Config.Columns(t.Schema).Dropped) > 0
	needs := func(s *meta.Segment) bool {
		// A file that was restored, or built elsewhere, has no spec and may have any column.
		return deleted.Of(s.DeletesKey()) != nil || dropped && (s.Spec < t.DroppedAt || s.Spec == 0)
	}
	for s := range t.Segments() {
		if s.Hash != "" && needs(s) {
			tainted = append(tainted, s.DeletesKey())
		}
	}
	return tainted, c.Rewriter.Rewrite(ctx, t, needs)
}

// describeDeepStore checks that no record keeps a tainted file, or one that queries do not see and DELETE did not search.
func describeDeepStore(t *meta.Table, tainted []deletes.Key) Place {
	place := Place{Name: "the deep store of " + t.Name()}
	var kept []string
	for _, key := range tainted {
		if t.Keeps(key) {
			kept = append(kept, key.Name)
		}
	}
	for s := range t.Segments() {
		if t.Hidden(s.Name) && t.RewriteHiding(s.Name) == nil && !slices.Contains(kept, s.Name) {
			kept = append(kept, s.Name)
		}
	}
	if len(kept) > 0 {
		const shown = 5
		place.Detail = fmt.Sprintf("%d segments, such as %s, are being uploaded, replaced, deleted or backed up: purge again afterwards",
			len(kept), strings.Join(kept[:min(len(kept), shown)], ", "))
		return place
	}
	place.Purged, place.Detail = true, "the trash is empty, so no deleted segment can be restored"
	return place
}

// purgeNodes purges each node that may have files of a table, and names the servers that are down.
func purgeNodes(ctx context.Context, view *meta.View, t *meta.Table, nodes PurgeNodes) []Place {
	ctx, cancel := context.WithTimeout(ctx, nodePurgeTimeout)
	defer cancel()
	running := slices.DeleteFunc(view.Instances(""), func(i *meta.Instance) bool { return !i.Has(meta.RoleServer) && !i.Has(meta.RoleController) })
	places := make([]Place, len(running))
	var purging sync.WaitGroup
	for i, node := range running {
		purging.Go(func() {
			places[i] = Place{Name: fmt.Sprintf("%s on node %s", t.Name(), node.ID), Purged: true}
			if err := nodes.Purge(ctx, node, t.ID); err != nil {
				places[i].Purged, places[i].Detail = false, err.Error()
			}
		})
	}
	purging.Wait()
	for _, member := range view.Members() {
		if view.Instance(member.ID) == nil {
			places = append(places, Place{fmt.Sprintf("%s on node %s", t.Name(), member.ID), false, "it is down: purge again once it is back"})
		}
	}
	return places
}

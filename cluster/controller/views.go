package controller

import (
	"context"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// maxViewText keeps a view's record well within what the metadata store takes.
const maxViewText = 128 << 10

// PutView stores a view. It takes the place of one with the same name only with replace.
func (ts *Tables) PutView(ctx context.Context, view *meta.SQLView, replace bool) error {
	if err := config.CheckTableName(view.Name); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	if len(view.SQL)+len(strings.Join(view.Columns, ",")) > maxViewText {
		return refusal.TooLarge.Errorf("the text of a view can have at most %d KiB", maxViewText>>10)
	}
	_, err := ts.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.SQLView(view.Name) != nil && !replace {
			return refusal.Conflict.Errorf("view %s already exists: use CREATE OR REPLACE VIEW", view.Name)
		}
		change.PutSQLView(view.Name, view)
		return checkView(v, view)
	})
	return ts.leader.Settle(ctx, err)
}

func checkView(v *meta.View, view *meta.SQLView) error {
	taken := func(t *meta.Table) bool {
		return strings.EqualFold(t.RawName, view.Name) || strings.EqualFold(t.Name(), view.Name)
	}
	if slices.ContainsFunc(v.Tables(), taken) {
		return refusal.Conflict.Errorf("%s is the name of a table", view.Name)
	}
	if cycle := pathTo(v, view.Name, view.Reads, map[*meta.SQLView]bool{}); cycle != nil {
		return refusal.Invalid.Errorf("view %s would read itself: %[1]s reads %s", view.Name, strings.Join(cycle, ", which reads "))
	}
	return nil
}

// pathTo returns the views through which one of names leads to goal, ending with goal, or else nil.
func pathTo(v *meta.View, goal string, names []string, seen map[*meta.SQLView]bool) []string {
	for _, name := range names {
		if strings.EqualFold(name, goal) || strings.EqualFold(name, "default."+goal) {
			return []string{goal}
		}
		next := v.SQLView(name)
		if next == nil || seen[next] {
			continue
		}
		seen[next] = true
		if path := pathTo(v, goal, next.Reads, seen); path != nil {
			return append([]string{next.Name}, path...)
		}
	}
	return nil
}

// DropView drops a view.
func (ts *Tables) DropView(ctx context.Context, name string) error {
	_, err := ts.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.SQLView(name) == nil {
			return refusal.NotFound.Errorf("there is no view %s", name)
		}
		change.PutSQLView(name, nil)
		return nil
	})
	return ts.leader.Settle(ctx, err)
}

// restoreViews adds the views of a backup to a change, with the same care for what exists as for tables.
func (r *restoration) restoreViews(v *meta.View, change *meta.Change) error {
	for _, view := range r.reader.Views {
		if !r.wanted(view.Name) {
			continue
		}
		if old := v.SQLView(view.Name); old != nil && old.SQL != view.SQL {
			return refusal.Conflict.Errorf("view %s exists: drop it first, or name one table to restore", view.Name)
		}
		if err := checkView(v, view); err != nil {
			return err
		}
		change.PutSQLView(view.Name, view)
	}
	for name := range change.Schemas {
		if v.SQLView(name) != nil {
			return refusal.Conflict.Errorf("%s is the name of a view: drop it first", name)
		}
	}
	return nil
}

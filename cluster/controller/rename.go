package controller

import (
	"context"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Files, replicas and stream offsets all belong to a table's id. So a new name moves nothing, and consumers go on
// from where they are.

// Rename gives both halves of a table, and its schema, a name that nothing has.
func (ts *Tables) Rename(ctx context.Context, name, to string) error {
	if err := config.CheckTableName(to); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	view, err := ts.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		change.Schemas = map[string]*config.Schema{name: nil}
		if err := rename(v, name, to, change); err != nil {
			return err
		}
		return checkNameIsFree(v, to, name)
	})
	return ts.settle(ctx, view, err, to)
}

// checkNameIsFree minds names in any case, as queries do. A table may change the case of its own.
func checkNameIsFree(v *meta.View, name, own string) error {
	for _, t := range v.Tables() {
		if t.RawName == name || strings.EqualFold(t.RawName, name) && t.RawName != own {
			return refusal.Conflict.Errorf("there is already a table %s", t.RawName)
		}
	}
	if v.SQLView(name) != nil {
		return refusal.Conflict.Errorf("there is already a view %s", name)
	}
	if v.Schema(name) != nil {
		return refusal.Conflict.Errorf("there is already a schema %s: delete it first", name)
	}
	return nil
}

// Exchange has two tables swap their names at one stroke.
func (ts *Tables) Exchange(ctx context.Context, name, other string) error {
	if name == other {
		return refusal.Invalid.Errorf("table %s cannot be exchanged with itself", name)
	}
	view, err := ts.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		change.Schemas = map[string]*config.Schema{}
		if err := rename(v, name, other, change); err != nil {
			return err
		}
		return rename(v, other, name, change)
	})
	return ts.settle(ctx, view, err, name, other)
}

func rename(v *meta.View, name, to string, change *meta.Change) error {
	raw, half := config.SplitName(name)
	if half != "" {
		return refusal.Invalid.Errorf("the halves of a table share its name and schema: write %s, not %s", raw, name)
	}
	tables, err := v.Named(name)
	if err != nil {
		return err
	}
	schema, err := tables[0].Schema.Renamed(to)
	if err != nil {
		return refusal.Invalid.Wrap(err)
	}
	change.Schemas[to] = schema
	for _, t := range tables {
		table, err := t.Config.Renamed(to)
		if err != nil {
			return refusal.Invalid.Wrap(err)
		}
		respecify(t, &meta.Spec{Schema: schema, Config: table}, change)
		record := change.Table(t.ID).Record
		if record != nil { // or else it has that name already
			record.RawName = to
		}
	}
	return nil
}

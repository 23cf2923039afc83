package controller

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Alter changes the schema of a table and the configs of its halves at one stroke. No segment has to be rewritten
// first, since files are read by the identities of their columns. Where indexes or types change, servers rebuild
// their copies afterwards. alter may be called more than once.
func (ts *Tables) Alter(ctx context.Context, name string, alter func(*config.Alteration) error) error {
	raw, _ := config.SplitName(name)
	view, err := updateSpecs(ctx, ts.leader, ts.rewriter, func(v *meta.View, change *meta.Change) error {
		if _, err := v.Named(name); err != nil {
			return err
		}
		tables, _ := v.Named(raw)
		altered := &config.Alteration{Schema: tables[0].Schema}
		for _, t := range tables {
			altered.Tables = append(altered.Tables, t.Config)
		}
		if err := alter(altered); err != nil {
			return refusal.Invalid.Wrap(err)
		}
		return refusal.Invalid.Wrap(ts.putAltered(v, tables, altered, change))
	})
	return ts.settle(ctx, view, err, raw)
}

// Dialect returns the dialect that the transforms of a new config get, or "" if the operator has chosen none.
func (ts *Tables) Dialect() string { return ts.dialect }

// settle waits until the named tables consume with what a change has put in force, and every node knows of it.
func (ts *Tables) settle(ctx context.Context, view *meta.View, err error, names ...string) error {
	if err != nil {
		return err
	}
	for _, name := range names {
		_, realtime := view.Halves(name)
		if realtime != nil {
			ts.supervisor.awaitConsuming(ctx, realtime.ID)
		}
	}
	return ts.leader.Settle(ctx, nil)
}

func (ts *Tables) putAltered(v *meta.View, tables []*meta.Table, altered *config.Alteration, change *meta.Change) error {
	if len(altered.Tables) == 2 {
		if err := config.CheckHybrid(altered.Tables[0], altered.Tables[1]); err != nil {
			return err
		}
	}
	for i, t := range tables {
		spec := &meta.Spec{Schema: altered.Schema, Config: altered.Tables[i]}
		if err := ts.checkAltered(v, t, spec); err != nil {
			return err
		}
		respecify(t, spec, change)
		record := change.Table(t.ID).Record
		if record != nil && storedOtherwise(t.Spec, spec) {
			requestReload(t, nil, false, ts.leader.Now(), change.Table(t.ID))
		}
	}
	change.Schemas = map[string]*config.Schema{altered.Schema.Name: altered.Schema}
	return nil
}

func (ts *Tables) checkAltered(v *meta.View, t *meta.Table, spec *meta.Spec) error {
	if switches(t, spec.Config) {
		return fmt.Errorf("the streamType of %s can only be changed by PUT /tables/%s", t.Name(), t.RawName)
	}
	if err := cmp.Or(spec.Config.Validate(spec.Schema), checkDimension(t, spec.Config), checkPartitions(t, spec)); err != nil {
		return err
	}
	if t.Config.CheckSubmitted() == nil && spec.Config.CheckSubmitted() != nil {
		return spec.Config.CheckSubmitted()
	}
	if spec.Config.Stream == nil {
		return nil
	}
	return ts.streams.check(v, spec.Schema, spec.Config, false)
}

// checkPartitions refuses to widen a column if its values would then fall in other partitions than those on record.
// Partition functions go by a value's text, which only whole numbers are sure to keep.
func checkPartitions(t *meta.Table, spec *meta.Spec) error {
	columns := spec.Config.Columns(spec.Schema)
	for _, before := range t.Schema.Fields {
		after := columns.Identified(before.Identity())
		if after == nil || after.Type == before.Type || after.Type == format.Long {
			continue
		}
		if partitionedBy(t, before.Identity()) {
			return fmt.Errorf("column %s cannot change from %s to %s: the segments of %s are partitioned by it",
				after.Name, before.Type, after.Type, t.Name())
		}
	}
	return nil
}

// partitionedBy reports whether any segment of a table is, or is about to be, partitioned by a column.
func partitionedBy(t *meta.Table, identity string) bool {
	for _, number := range t.Specs() {
		spec := t.SpecAt(number)
		for column, options := range spec.Config.IndexOptions().Columns {
			if options.Partition.Count > 0 && spec.Schema.IdentityOf(column) == identity {
				return true
			}
		}
	}
	for s := range t.Files() {
		if s.Partitions[identity].Count > 0 {
			return true
		}
	}
	return false
}

// storedOtherwise reports whether a column that two specs share has another type or other indexes in the second.
// Queries are right without a rebuild, but not as fast as they should be.
func storedOtherwise(old, next *meta.Spec) bool {
	was, is := old.Config.IndexOptions(), next.Config.IndexOptions()
	columns := old.Config.Columns(old.Schema)
	for _, after := range next.Schema.Fields {
		before := columns.Identified(after.Identity())
		if before == nil {
			continue
		}
		sortChanged := (was.SortedColumn == before.Name) != (is.SortedColumn == after.Name)
		if before.Type != after.Type || was.Columns[before.Name] != is.Columns[after.Name] || sortChanged {
			return true
		}
	}
	return false
}

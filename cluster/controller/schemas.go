package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Schemas stores schemas, and keeps the tables that use them in step.
type Schemas struct {
	leader     *leader.Leader
	supervisor *supervisor
	rewriter   *upkeep.Rewriter
}

// Add stores a schema. It replaces one of the same name only with override, and then as Update does.
func (ss *Schemas) Add(ctx context.Context, schema *config.Schema, override, force bool) error {
	return ss.put(ctx, schema, force, func(exists bool) error {
		if exists && !override {
			return refusal.Conflict.Errorf("Schema %s already exists", schema.Name)
		}
		return nil
	})
}

// Update replaces a schema, also in the tables that use it, whose consuming segments then commit.
// A change under which existing segments cannot be read takes force, and tables without segments.
func (ss *Schemas) Update(ctx context.Context, schema *config.Schema, force bool) error {
	return ss.put(ctx, schema, force, func(exists bool) error {
		if !exists {
			return meta.NoSuchSchema(schema.Name)
		}
		return nil
	})
}

func (ss *Schemas) put(ctx context.Context, schema *config.Schema, force bool, check func(exists bool) error) error {
	_, err := updateSpecs(ctx, ss.leader, ss.rewriter, func(v *meta.View, change *meta.Change) error {
		if err := check(v.Schema(schema.Name) != nil); err != nil {
			return err
		}
		return putSchema(v, schema, force, change)
	})
	return ss.settle(ctx, schema.Name, err)
}

// settle waits until a schema's realtime table consumes with it, so that a message written afterwards keeps the
// values of new columns.
func (ss *Schemas) settle(ctx context.Context, name string, err error) error {
	_, realtime := ss.leader.View().Halves(name)
	if err == nil && realtime != nil {
		ss.supervisor.awaitConsuming(ctx, realtime.ID)
	}
	return ss.leader.Settle(ctx, err)
}

// Delete deletes a schema that no table uses.
func (ss *Schemas) Delete(ctx context.Context, name string) error {
	_, err := ss.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.Schema(name) == nil {
			return meta.NoSuchSchema(name)
		}
		tables, _ := v.Named(name)
		if len(tables) > 0 {
			return refusal.Conflict.Errorf("Cannot delete schema %s, as it is associated with table: %s", name, tables[0].Name())
		}
		change.Schemas = map[string]*config.Schema{name: nil}
		return nil
	})
	return ss.leader.Settle(ctx, err)
}

func putSchema(v *meta.View, schema *config.Schema, force bool, change *meta.Change) error {
	if err := checkSchemaUpdate(v, schema, force); err != nil {
		return err
	}
	schema, err := succeeding(v, schema)
	if err != nil {
		return err
	}
	tables, _ := v.Named(schema.Name)
	for _, t := range tables {
		if err := t.Config.Validate(schema); err != nil {
			return refusal.Invalid.Errorf("the schema does not fit table %s: %w", t.Name(), err)
		}
		respecify(t, &meta.Spec{Schema: schema, Config: t.Config}, change)
	}
	change.Schemas = map[string]*config.Schema{schema.Name: schema}
	return nil
}

// succeeding returns a schema as it is to be stored, with the history of the one whose tables it takes over.
func succeeding(v *meta.View, schema *config.Schema) (*config.Schema, error) {
	tables, _ := v.Named(schema.Name)
	if len(tables) == 0 {
		return schema, nil
	}
	schema, err := schema.Succeeding(tables[0].Schema)
	return schema, refusal.Invalid.Wrap(err)
}

func checkSchemaUpdate(v *meta.View, schema *config.Schema, force bool) error {
	old := v.Schema(schema.Name)
	if old == nil {
		return nil
	}
	err := schema.CheckUpdate(old)
	if tables, _ := v.Named(schema.Name); err == nil && len(tables) > 0 {
		err = checkRequired(schema, old)
	}
	if err == nil || !force {
		return refusal.Invalid.Wrap(err)
	}
	tables, _ := v.Named(schema.Name)
	for _, t := range tables {
		if t.NumSegments() > 0 {
			return refusal.Invalid.Errorf("%w; force cannot help while table %s has segments", err, t.Name())
		}
	}
	return nil
}

// checkRequired refuses to promise a value in a column for which stored rows may have none.
func checkRequired(schema, old *config.Schema) error {
	for _, field := range schema.Fields {
		before := old.Field(field.Name)
		if field.NeedsValue() && (before == nil || !before.NeedsValue()) {
			return fmt.Errorf("schema: column %s cannot be required without a default, since stored rows may have no value in it", field.Name)
		}
	}
	return nil
}

// respecify puts a schema and config in force, unless they are already.
func respecify(t *meta.Table, spec *meta.Spec, change *meta.Change) {
	was, _ := json.Marshal(t.Spec)
	is, _ := json.Marshal(spec)
	if bytes.Equal(was, is) {
		return
	}
	t.KeepTTLs(spec, change.Table(t.ID))
	record := *t.TableRecord
	record.CurrentSpec++
	if len(spec.Schema.Dropped) > len(t.Schema.Dropped) {
		record.DroppedAt = record.CurrentSpec
	}
	stored := t.Config.Columns(t.Schema)
	isNew := func(f format.Field) bool { return stored.Identified(f.Identity()) == nil }
	if slices.ContainsFunc(spec.Config.Columns(spec.Schema).Fields, isNew) {
		record.AddedAt = record.CurrentSpec
	}
	change.Table(t.ID).Record, change.Table(t.ID).Specs[record.CurrentSpec] = &record, spec
}

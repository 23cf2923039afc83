package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// AddTable creates a table whose schema exists. A realtime table is consuming by the time that the call returns.
func (c *Controller) AddTable(ctx context.Context, table *config.Table) error {
	return c.putTables(ctx, tablesRequest{tables: []*config.Table{table}, mayCreate: true})
}

// UpdateTable replaces a table's config. Consuming segments then commit; sealed ones change only on a reload.
func (c *Controller) UpdateTable(ctx context.Context, table *config.Table) error {
	return c.putTables(ctx, tablesRequest{tables: []*config.Table{table}, mayUpdate: true})
}

// AddTableConfigs creates a schema and the halves of its table at one stroke. Nil halves are left out.
func (c *Controller) AddTableConfigs(ctx context.Context, schema *config.Schema, tables ...*config.Table) error {
	return c.putTables(ctx, tablesRequest{schema: schema, tables: tables, mayCreate: true})
}

// UpdateTableConfigs is AddTableConfigs for a table that exists, to which it can add the other half.
func (c *Controller) UpdateTableConfigs(ctx context.Context, schema *config.Schema, tables ...*config.Table) error {
	if _, err := c.cache.View().Named(schema.Name); err != nil {
		return err
	}
	return c.putTables(ctx, tablesRequest{schema: schema, tables: tables, mayCreate: true, mayUpdate: true})
}

// ValidateTables says why configs could not be stored, without reaching their streams. A nil schema means the stored one.
func (c *Controller) ValidateTables(schema *config.Schema, tables ...*config.Table) error {
	_, err := c.specs(c.cache.View(), tablesRequest{schema: schema, tables: tables, mayCreate: true, mayUpdate: true})
	return err
}

type tablesRequest struct {
	schema               *config.Schema // nil for the stored one
	tables               []*config.Table
	mayCreate, mayUpdate bool
}

func (c *Controller) putTables(ctx context.Context, req tablesRequest) error {
	view := c.cache.View()
	specs, err := c.specs(view, req)
	if err != nil {
		return err
	}
	// "Largest" means now, so the offsets are found before the table is acknowledged.
	var partitions map[int]*meta.Partition
	if spec := specs[config.Realtime]; spec != nil && view.Table(spec.Config.NameWithType()) == nil {
		if partitions, err = c.firstPartitions(ctx, spec.Config); err != nil {
			return err
		}
	}
	view, err = c.update(ctx, func(v *meta.View, change *meta.Change) (err error) {
		if specs, err = c.specs(v, req); err == nil {
			c.putSpecs(v, specs, partitions, change)
		}
		if req.schema != nil {
			change.Schemas = map[string]*config.Schema{req.schema.Name: req.schema}
		}
		return err
	})
	if err != nil {
		return err
	}
	if spec := specs[config.Realtime]; spec != nil {
		for _, warning := range spec.Config.Warnings() {
			c.log.Warn(warning, "table", spec.Config.NameWithType())
		}
		c.awaitConsuming(ctx, view.Table(spec.Config.NameWithType()).ID)
	}
	return c.settle(ctx, nil)
}

func (c *Controller) putSpecs(v *meta.View, specs map[config.TableType]*meta.Spec, partitions map[int]*meta.Partition,
	change *meta.Change) {
	for _, spec := range specs {
		if t := v.Table(spec.Config.NameWithType()); t != nil {
			respecify(t, spec, change)
			continue
		}
		record := &meta.TableRecord{
			ID: newID(), RawName: spec.Config.Name, Type: spec.Config.Type, Created: c.opts.Now().UnixMilli(), CurrentSpec: 1,
		}
		created := change.Table(record.ID)
		created.Record, created.Specs[record.CurrentSpec] = record, spec
		if record.Realtime() {
			created.Partitions = partitions
		}
	}
}

// newID returns 80 random bits, in a form that suits a file name on any filesystem.
func newID() string { return strings.ToLower(rand.Text()[:16]) }

// specs checks a request, and returns what each half of the table would have in force after it.
func (c *Controller) specs(v *meta.View, req tablesRequest) (map[config.TableType]*meta.Spec, error) {
	specs, name := map[config.TableType]*meta.Spec{}, ""
	for _, table := range req.tables {
		if table == nil {
			continue
		}
		spec, err := c.spec(v, req, table)
		if err != nil {
			return nil, refusal.Invalid.Wrap(err)
		}
		specs[table.Type], name = spec, table.Name
	}
	if name == "" {
		return nil, refusal.Invalid.Errorf("there is neither an offline nor a realtime config")
	}
	schema := cmp.Or(req.schema, v.Schema(name))
	if err := checkSchemaUpdate(v, schema, false); err != nil {
		return nil, err
	}
	existing, _ := v.Named(name)
	for _, t := range existing {
		if specs[t.Type] != nil {
			continue
		}
		if err := t.Config.Validate(schema); err != nil {
			return nil, refusal.Invalid.Errorf("the schema does not fit table %s: %w", t.Name(), err)
		}
		specs[t.Type] = &meta.Spec{Schema: schema, Config: t.Config}
	}
	if len(specs) == 2 {
		return specs, refusal.Invalid.Wrap(config.CheckHybrid(specs[config.Offline].Config, specs[config.Realtime].Config))
	}
	return specs, nil
}

func (c *Controller) spec(v *meta.View, req tablesRequest, table *config.Table) (*meta.Spec, error) {
	schema, old := cmp.Or(req.schema, v.Schema(table.Name)), v.Table(table.NameWithType())
	var stored *config.Table
	switch {
	case old == nil && !req.mayCreate:
		return nil, meta.NoSuchTable(table.NameWithType())
	case old != nil && !req.mayUpdate && req.schema != nil:
		return nil, refusal.Invalid.Errorf("TableConfigs: %s already exists. Use PUT to update existing config", table.Name)
	case old != nil && !req.mayUpdate:
		return nil, refusal.Conflict.Errorf("Table config for %s already exists", old.Name())
	case schema == nil:
		return nil, refusal.Invalid.Errorf("table %s needs a schema of the same name: POST it to /schemas first", table.Name)
	case schema.Name != table.Name:
		return nil, refusal.Invalid.Errorf("table %s needs a schema of the same name, not %s", table.Name, schema.Name)
	case old != nil:
		stored = old.Config
	}
	table, err := table.KeepSecrets(stored)
	if err == nil && stored != nil {
		err = cmp.Or(table.CheckUpdate(stored), checkDimension(old, table))
	}
	if err == nil {
		err = table.Validate(schema)
	}
	if err == nil && table.Stream != nil {
		err = c.checkStream(v, schema, table, old == nil)
	}
	return &meta.Spec{Schema: schema, Config: table}, err
}

func (c *Controller) checkStream(v *meta.View, schema *config.Schema, table *config.Table, isNew bool) error {
	if servers := max(len(v.Members()), len(v.Instances(meta.RoleServer))); isNew && table.Pushed() && servers > 1 {
		return refusal.Invalid.Errorf("streamType push keeps its log on the disk of one server, and this cluster has %d: "+
			"use a stream that all of them can read, such as Kafka", servers)
	}
	expanded, err := table.Expand(c.opts.Lookup)
	if err != nil {
		return err
	}
	source, err := c.opts.OpenSource(expanded.Stream.Properties)
	if err != nil {
		return err
	}
	return errors.Join(source.Close(), ingest.CheckDecoder(schema, expanded))
}

// DeleteTable drops the tables that a name stands for, and returns their names.
// Their files stay in the deep store for keep, or if that is nil for as long as their configs say.
func (c *Controller) DeleteTable(ctx context.Context, name string, keep *time.Duration) (dropped []string, err error) {
	return c.drop(ctx, name, keep, false)
}

// DeleteTableConfigs drops both halves of a table, and its schema.
func (c *Controller) DeleteTableConfigs(ctx context.Context, name string) error {
	raw, _ := config.SplitName(name)
	_, err := c.drop(ctx, raw, nil, true)
	return err
}

func (c *Controller) drop(ctx context.Context, name string, keep *time.Duration, withSchema bool) (dropped []string, err error) {
	_, err = c.update(ctx, func(v *meta.View, change *meta.Change) error {
		tables, err := v.Named(name)
		if withSchema && v.Schema(name) != nil {
			change.Schemas, err = map[string]*config.Schema{name: nil}, nil
		}
		dropped = nil
		for _, t := range tables {
			record := *t.TableRecord
			record.Purge = c.purgeTime(t, keep).UnixMilli()
			change.Table(t.ID).Record, dropped = &record, append(dropped, t.Name())
		}
		return err
	})
	if err == nil && keep != nil && *keep == 0 {
		c.purgeNow(ctx)
	}
	return dropped, c.settle(ctx, err)
}

func (c *Controller) purgeTime(t *meta.Table, keep *time.Duration) time.Time {
	return c.opts.Now().Add(*cmp.Or(keep, &t.Config.DeletedRetention))
}

// SetBoundary says how a hybrid table is split between its halves.
func (c *Controller) SetBoundary(ctx context.Context, name string, boundary meta.Boundary) error {
	raw, _ := config.SplitName(name)
	t, err := c.half(raw, config.Offline)
	if err != nil {
		return err
	}
	return c.settle(ctx, c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		change.Record = new(*t.TableRecord)
		change.Record.Boundary = boundary
		return nil
	}))
}

package controller

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Filling is a new table that queries do not see until it has all of its rows. If its statement fails, or its
// controller dies or loses the lead, whoever leads drops it.
type Filling struct {
	tables *Tables
	id     string
}

// NewFilling returns one that has yet to be created. It must be closed.
func (ts *Tables) NewFilling() *Filling {
	f := &Filling{ts, leader.NewID()}
	ts.supervisor.fillings.Store(f.id, nil)
	return f
}

// Create stores the schema and the table.
func (f *Filling) Create(ctx context.Context, schema *config.Schema, table *config.Table) (*meta.Table, error) {
	err := f.tables.putTables(ctx, tablesRequest{schema: schema, tables: []*config.Table{table}, mayCreate: true, fillingID: f.id})
	if err != nil {
		return nil, err
	}
	t := f.tables.leader.View().TableByID(f.id)
	if t == nil {
		return nil, meta.NoSuchTable(table.Name)
	}
	return t, nil
}

// Show gives the table to queries.
func (f *Filling) Show(ctx context.Context) error {
	// A write that is given up halfway could land after the caller has been told that it failed.
	_, err := f.tables.leader.Update(context.WithoutCancel(ctx), func(v *meta.View, change *meta.Change) error {
		t := v.TableByID(f.id)
		if t == nil || t.CurrentSpec != 1 {
			return refusal.Conflict.Errorf("the table was changed or dropped while it was being created")
		}
		record := *t.TableRecord
		record.Filling = false
		change.Table(t.ID).Record = &record
		return nil
	})
	return f.tables.leader.Settle(ctx, err)
}

// Close drops the table unless it has been shown, even if ctx has ended.
func (f *Filling) Close(ctx context.Context) {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	su := f.tables.supervisor
	su.fillings.Delete(f.id)
	if t := su.leader.View().TableByID(f.id); t != nil && t.Filling {
		_ = su.leader.Settle(ctx, su.dropUnfilled(ctx)) // the supervisor tries again
	}
}

// dropUnfilled drops the tables that are Filling, but that no statement of this controller fills.
func (su *supervisor) dropUnfilled(ctx context.Context) error {
	abandoned := func(t *meta.Table) bool {
		if !t.Filling {
			return false
		}
		_, running := su.fillings.Load(t.ID)
		return !running
	}
	if !slices.ContainsFunc(su.leader.View().Tables(), abandoned) {
		return nil
	}
	_, err := su.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		change.Schemas = map[string]*config.Schema{}
		for _, t := range v.Tables() {
			if abandoned(t) {
				record := *t.TableRecord
				record.Purge = su.leader.Now().UnixMilli()
				change.Table(t.ID).Record, change.Schemas[t.RawName] = &record, nil
			}
		}
		return nil
	})
	return err
}

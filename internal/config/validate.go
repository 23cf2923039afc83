package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/agg"
)

// Validate checks that the table's config fits its schema, and reports every way in which it does not.
func (t *Table) Validate(schema *Schema) error {
	v := validator{schema: t.StoredSchema(schema)}
	v.timeColumn(t)
	v.indexes(t)
	v.keys(t)
	v.tasks(t)
	v.sources(t)
	v.expressions(t)
	v.rollup(t)
	if t.Upsert != nil {
		v.upsert(t.Upsert)
	}
	if t.Dedup != nil && t.Dedup.MetadataTTL > 0 {
		v.column("dedupTimeColumn", t.Dedup.TimeColumn, isNumber)
	}
	if t.ReplicaGroups != nil && t.ReplicaGroups.PartitionColumn != "" {
		v.column("partitionColumn", t.ReplicaGroups.PartitionColumn, isSingle)
	}
	if len(v.problems) > 0 {
		return errors.New("table config: " + strings.Join(v.problems, "; "))
	}
	return nil
}

// CheckSubmitted refuses the settings that name Java code. Validate passes them, so that a table that is stored with one
// still opens.
func (t *Table) CheckSubmitted() error { return t.unsupported }

// CheckUpdate says why t cannot replace old, if it would change the meaning of rows that are already stored.
func (t *Table) CheckUpdate(old *Table) error {
	var key string
	switch {
	case (t.Upsert == nil) != (old.Upsert == nil) || t.Upsert != nil && t.Upsert.Partial != old.Upsert.Partial:
		key = "the mode of upsertConfig"
	case t.Upsert != nil && !slices.Equal(t.Upsert.Comparison, old.Upsert.Comparison):
		key = "comparisonColumns"
	case t.Upsert != nil && old.Upsert.DeleteColumn != "" && t.Upsert.DeleteColumn != old.Upsert.DeleteColumn:
		key = "deleteRecordColumn"
	case (t.Dedup == nil) != (old.Dedup == nil):
		key = "dedupEnabled"
	case old.TimeColumn != "" && t.TimeColumn != old.TimeColumn:
		key = "timeColumnName"
	case t.Stream != nil && old.Stream != nil && t.Stream.Type != old.Stream.Type && (!old.Pushed() || t.Stream.Type != "kafka"):
		key = "streamType"
	default:
		return nil
	}
	return fmt.Errorf("table config: %s cannot change, since stored segments depend on it: create a new table", key)
}

// CheckHybrid says why two configs cannot be the halves of one table.
func CheckHybrid(offline, realtime *Table) error {
	if realtime.TimeColumn == "" {
		return fmt.Errorf("table config: %s can have two halves only if it has a time column", realtime.Name)
	}
	if offline.TimeColumn != realtime.TimeColumn {
		return fmt.Errorf("table config: both halves of %s need the same timeColumnName, but they have %q and %q",
			offline.Name, offline.TimeColumn, realtime.TimeColumn)
	}
	return nil
}

type validator struct {
	schema   *Schema
	problems []string
}

func (v *validator) failf(format string, args ...any) {
	v.problems = append(v.problems, fmt.Sprintf(format, args...))
}

// A need is what a setting asks of its column.
type need struct {
	what string
	met  func(*Field) bool
}

var (
	isAny      = need{"", func(*Field) bool { return true }}
	isSingle   = need{"single-value", func(f *Field) bool { return !f.Multi }}
	isMulti    = need{"multi-value", func(f *Field) bool { return f.Multi }}
	isDateTime = need{"one of the dateTimeFieldSpecs", func(f *Field) bool { return f.Role == format.DateTime }}
	isBoolean  = need{"a single-value BOOLEAN", func(f *Field) bool { return !f.Multi && f.Type == format.Boolean }}
	isText     = need{"a STRING or JSON", func(f *Field) bool { return f.Type == format.String || f.Type == format.JSON }}
	isNumber   = need{"a single-value number", func(f *Field) bool { return !f.Multi && (f.Type.Numeric() || f.Type.IsTime()) }}
)

// column checks that the column which a setting names exists and meets its needs.
func (v *validator) column(setting, name string, needs ...need) {
	field := v.schema.Field(name)
	if field == nil {
		hint := ""
		for _, f := range v.schema.Fields {
			if strings.EqualFold(f.Name, name) {
				hint = fmt.Sprintf(" (it has %q)", f.Name)
			}
		}
		v.failf("%s names %q, which is not a column of the schema%s", setting, name, hint)
		return
	}
	for _, n := range needs {
		if !n.met(field) {
			v.failf("%s names %s, which is not %s", setting, name, n.what)
		}
	}
}

func (v *validator) timeColumn(t *Table) {
	if t.TimeColumn != "" {
		v.column("timeColumnName", t.TimeColumn, isDateTime)
	} else if t.Type == Realtime && !t.withoutTimeColumn {
		v.failf("a realtime table needs segmentsConfig.timeColumnName")
	} else if t.Dedup != nil {
		v.column("without a time column, dedupTimeColumn", t.Dedup.TimeColumn, isSingle)
	}
}

func (v *validator) indexes(t *Table) {
	for _, name := range slices.Sorted(maps.Keys(t.indexes.Columns)) {
		switch c := t.indexes.Columns[name]; {
		case c.JSON:
			v.column("a JSON index", name, isText, isSingle)
		case c.Text:
			v.column("a text index", name, isText)
		case c.Partition.Count > 0:
			v.column("columnPartitionMap", name, isSingle)
		default:
			v.column("an index or encoding", name, isAny)
		}
	}
	if t.indexes.SortedColumn != "" {
		v.column("sortedColumn", t.indexes.SortedColumn, isSingle)
	}
	for _, tree := range t.indexes.StarTrees {
		for i, name := range tree.Dimensions {
			v.column("dimensionsSplitOrder", name, isSingle)
			if slices.Contains(tree.Dimensions[:i], name) {
				v.failf("dimensionsSplitOrder names %s twice", name)
			}
		}
		for _, aggregate := range tree.Aggregates {
			v.aggregate(aggregate)
		}
	}
}

func (v *validator) aggregate(a segment.Aggregate) {
	var column *format.Field
	if a.Column != "*" {
		v.column("a star-tree's "+a.Function, a.Column, isAny)
		if v.schema.Field(a.Column) == nil {
			return
		}
		column = &v.schema.Field(a.Column).Field
	}
	if _, err := agg.ForStarTree(a.Function, column); err != nil {
		v.failf("a star-tree cannot hold %s__%s: %v", a.Function, a.Column, err)
	}
}

// keys checks what upsert, dedup and dimension tables have in common.
func (v *validator) keys(t *Table) {
	if t.IsDimTable && (t.Type != Offline || len(v.schema.PrimaryKey) == 0) {
		v.failf("isDimTable needs an offline table whose schema has primaryKeyColumns")
	}
	if t.Keyed() {
		v.keyedStream(t)
	} else if !t.IsDimTable {
		return
	}
	for _, name := range v.schema.PrimaryKey {
		v.column("primaryKeyColumns", name, isSingle)
	}
}

func (v *validator) keyedStream(t *Table) {
	switch {
	case t.Upsert != nil && t.Dedup != nil:
		v.failf("upsertConfig and dedupConfig exclude each other")
	case t.Type != Realtime:
		v.failf("upsert and dedup need a realtime table")
	case len(v.schema.PrimaryKey) == 0:
		v.failf("upsert and dedup need primaryKeyColumns in the schema")
	case t.Selector != StrictReplicaGroup && t.Selector != MultiStageReplicaGroup:
		v.failf("upsert and dedup need routing.instanceSelectorType to be strictReplicaGroup")
	case t.Upsert != nil && (t.indexes.DefaultStarTree || len(t.indexes.StarTrees) > 0):
		v.failf("an upsert table cannot have a star-tree, whose totals would count replaced rows")
	}
}

var strategyNeeds = map[Strategy]need{Increment: isNumber, Max: isSingle, Min: isSingle, Append: isMulti, Union: isMulti}

func (v *validator) upsert(u *Upsert) {
	for _, name := range u.Comparison {
		v.column("comparisonColumns", name, isSingle)
	}
	if u.MetadataTTL > 0 || u.DeletedKeysTTL > 0 {
		if len(u.Comparison) > 1 {
			v.failf("metadataTTL and deletedKeysTTL need a single comparison column")
		}
		v.column("with a TTL, comparisonColumns", u.Comparison[0], isNumber)
	}
	if u.DeleteColumn != "" {
		v.column("deleteRecordColumn", u.DeleteColumn, isBoolean)
	}
	if u.OutOfOrderColumn != "" {
		v.column("outOfOrderRecordColumn", u.OutOfOrderColumn, isBoolean)
		if u.DropOutOfOrder {
			v.failf("outOfOrderRecordColumn and dropOutOfOrderRecord exclude each other")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.Strategies)) {
		n, picky := strategyNeeds[u.Strategies[name]]
		if !picky {
			n = isAny
		}
		v.column("the strategy "+string(u.Strategies[name]), name, n)
		if slices.Contains(v.schema.PrimaryKey, name) || slices.Contains(u.Comparison, name) {
			v.failf("partialUpsertStrategies names %s, but keys and comparison columns are not merged", name)
		}
	}
}

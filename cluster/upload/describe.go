package upload

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/config"
)

func newUploaded(t *meta.Table, name string, naming meta.Naming, file completion.File) *meta.Segment {
	file.Location = deepstore.Key(t.ID, name, file.Hash)
	return &meta.Segment{Name: name, Status: meta.Uploaded, Naming: naming, File: file}
}

// describeForeign checks a file that was built elsewhere, perhaps with another config, and returns its record.
// Its partitions are left out, as they may come from another function; servers still prune by them.
func describeForeign(t *meta.Table, name string, naming meta.Naming, path string) (*meta.Segment, error) {
	segment, err := index.Open(path)
	if err != nil {
		return nil, err
	}
	defer segment.Release()
	if err := segment.Verify(); err != nil {
		return nil, err
	}
	columns := t.Config.Columns(t.Schema)
	if err := cmp.Or(checkColumns(segment.Schema(), columns), checkRequired(segment.Source(), t.Schema)); err != nil {
		return nil, err
	}
	file := live.Spec{Schema: t.Schema, Config: t.Config}.Describe(segment)
	file.Partitions = nil
	s := newUploaded(t, name, naming, file)
	if !rewrite.Lacks(segment, columns) {
		s.HasColumnsOf = t.CurrentSpec
	}
	return s, nil
}

// checkRequired refuses a file with a row that lacks a value which the schema requires.
func checkRequired(file segment.Source, schema *config.Schema) error {
	for _, field := range schema.Fields {
		if !field.NeedsValue() {
			continue
		}
		stored := file.Schema().Identified(field.Identity())
		if stored == nil {
			return fmt.Errorf("it lacks column %s, which is NOT NULL", field.Name)
		}
		var hasNulls bool
		if err := file.Guard(func() { hasNulls = file.Column(stored.Name).Stats().HasNulls }); err != nil {
			return err
		}
		if hasNulls {
			return fmt.Errorf("it has nulls in column %s, which is NOT NULL", field.Name)
		}
	}
	return nil
}

// describe returns the record of a file that was built with spec.
func describe(spec *meta.Spec, path string) (completion.File, error) {
	segment, err := index.Open(path)
	if err != nil {
		return completion.File{}, err
	}
	defer segment.Release()
	return live.Spec{Schema: spec.Schema, Config: spec.Config}.Describe(segment), nil
}

// checkColumns refuses a file whose columns would be misread. Those that it lacks read as their defaults.
func checkColumns(have, want *format.Schema) error {
	shared := 0
	for _, field := range have.Fields {
		wanted := want.Identified(field.Identity())
		if wanted == nil {
			if err := checkUnread(&field, want); err != nil {
				return err
			}
			continue
		}
		shared++
		switch {
		case field.Name != wanted.Name && wanted.ID == "":
			return fmt.Errorf("its column %s was renamed from %s in another table", field.Name, wanted.Name)
		case field.Type != wanted.Type && !field.Type.WidensTo(wanted.Type):
			return fmt.Errorf("its column %s is %s, but the schema says %s", field.Name, field.Type, wanted.Type)
		case field.Multi != wanted.Multi:
			return fmt.Errorf("it and the schema differ on whether column %s has several values", field.Name)
		}
	}
	if shared == 0 {
		return errors.New("it has none of the columns of the schema")
	}
	return nil
}

// checkUnread refuses a column that no query would read, although the table has one of its name that it is meant for.
func checkUnread(field *format.Field, want *format.Schema) error {
	i := want.Index(field.Name)
	switch {
	case i < 0 || want.HasDropped(field):
		return nil
	case field.Name != want.Fields[i].Name:
		return fmt.Errorf("its column %s is spelled %s in the schema", field.Name, want.Fields[i].Name)
	}
	return fmt.Errorf("its column %s has another columnId than the table's: build it with the schema that the table has now", field.Name)
}

package sealed

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/sequence"
)

// plan checks the schema and the options, and works out what each column needs.
func (b *builder) plan() error {
	if err := b.checkSchema(); err != nil {
		return err
	}
	for i := range b.schema.Fields {
		field := &b.schema.Fields[i]
		b.columns = append(b.columns, columnWriter{owner: i, field: field, opts: b.opts.Columns[field.Name], rows: b.rows})
	}
	for _, name := range slices.Sorted(maps.Keys(b.opts.Columns)) {
		w, err := b.find("an indexed column", name)
		if err == nil {
			err = w.plan()
		}
		if err != nil {
			return err
		}
	}
	if name := b.opts.TimeColumn; name != "" {
		if _, err := b.findSingle("the time column", name); err != nil {
			return err
		}
	}
	if name := b.opts.SortedColumn; name != "" {
		w, err := b.findSingle("the sorted column", name)
		if err != nil {
			return err
		}
		w.needsIDs = w.needsIDs || w.field.Type.Kind() == format.KindText
	}
	return b.planTrees()
}

func (b *builder) checkSchema() error {
	if len(b.schema.Fields) == 0 {
		return errors.New("a segment needs at least one column")
	}
	if b.rows > sequence.MaxLen {
		return fmt.Errorf("a segment holds at most %d rows, not %d", sequence.MaxLen, b.rows)
	}
	names, identities := map[string]bool{}, map[string]bool{}
	for _, field := range b.schema.Fields {
		switch {
		case names[field.Name]:
			return fmt.Errorf("the schema has two columns named %q", field.Name)
		case identities[field.Identity()]:
			return fmt.Errorf("the schema has two columns with the identity %q", field.Identity())
		case !field.Type.Valid() || field.Type == format.Interval || field.Role > format.DateTime:
			return fmt.Errorf("column %q has no valid type or role", field.Name)
		case field.Default.Type != 0 && field.Default.Type.Kind() != field.Type.Kind():
			return fmt.Errorf("column %q is %v, but its default is %v", field.Name, field.Type, field.Default.Type)
		}
		names[field.Name], identities[field.Identity()] = true, true
	}
	return nil
}

func (b *builder) position(name string) int {
	return slices.IndexFunc(b.schema.Fields, func(field format.Field) bool { return field.Name == name })
}

// find returns the column that the options name for some purpose.
func (b *builder) find(purpose, name string) (*columnWriter, error) {
	if i := b.position(name); i >= 0 {
		return &b.columns[i], nil
	}
	return nil, fmt.Errorf("%q is named as %s, but is not in the schema", name, purpose)
}

func (b *builder) findSingle(purpose, name string) (*columnWriter, error) {
	w, err := b.find(purpose, name)
	if err == nil && w.field.Multi {
		return nil, fmt.Errorf("%q is multi-value, so it cannot be %s", name, purpose)
	}
	return w, err
}

func (w *columnWriter) plan() error {
	if fpp := w.opts.BloomFPP; !(fpp >= 0 && fpp < 1) {
		return fmt.Errorf("column %q: a bloom filter's rate of false positives must lie between 0 and 1, not %v", w.field.Name, fpp)
	}
	if w.opts.Range && w.field.Multi { // a row has no one rank
		w.opts.Range, w.opts.Inverted = false, true
	}
	w.needsIDs = w.opts.Inverted || w.opts.Range && w.field.Type.Kind() == format.KindText
	return nil
}

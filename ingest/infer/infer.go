// Package infer proposes a schema and a table config for files.
//
// It reads every value that can matter, or a footer's bounds of them, so the files that it has seen fit the types that it
// chooses, apart from the stray cells that it names.
package infer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/datafile"
	"github.com/gamaydb/gamay/ingest/decode"
)

// maxColumns stops files whose keys are data from becoming a table.
const maxColumns = 2000

// Fields sums up the fields of some files. Its zero value has seen none.
type Fields struct {
	fields  []*field // in the order of their first appearance
	records int64
	// bad is the first record that could not be read.
	bad error
}

type field struct {
	source string // its name in the first file that has it
	// declared is what the schemas of the files say about it, if they agree.
	declared decode.Declared
	profile
}

// merge adds what a later file has of the field. One without values or a type, as pandas writes them, has no say.
func (f *field) merge(later *field) {
	switch {
	case f.values == 0 && f.declared.Type == 0:
		f.declared = later.declared
	case later.declared != f.declared && (later.values > 0 || later.declared.Type != 0):
		f.declared = decode.Declared{}
	}
	f.profile.merge(&later.profile)
}

// addFooter completes a field of which only the first values were read.
func (f *field) addFooter(footer *datafile.Surveyed, records int64) {
	for i := range footer.Bounds {
		f.addScalar(&footer.Bounds[i], &reader{typed: true})
	}
	f.micros, f.values = f.declared.Type == format.TimestampMicros, records
	f.counts[missing] += footer.Nulls
}

// Add reads a file. Records that cannot be read are left for loading to report.
func (f *Fields) Add(ctx context.Context, file *datafile.File) error {
	own := &Fields{}
	names, declared := file.Fields()
	for i, name := range names {
		own.fields = append(own.fields, &field{source: name, declared: declared[i]})
	}
	footer, err := file.Survey(ctx, func() (datafile.Worker, error) {
		w := &worker{file: own, record: decode.Record{Open: true, KeepUnits: true}}
		w.reader = reader{record: &w.record, style: file.Style, typed: file.Typed(), sampling: true}
		return w, nil
	})
	if err != nil {
		return err
	}
	names = nil
	for _, field := range own.fields {
		names = append(names, field.source)
		if footer[field.source] != nil && field.values > 0 {
			field.addFooter(footer[field.source], own.records)
		}
	}
	// A name that another file spells differently is the same column, unless this file has both spellings.
	known := decode.Record{Loose: true}
	for _, earlier := range f.fields {
		known.Want(earlier.source)
	}
	slots, _ := known.Slots(names)
	for i, slot := range slots {
		if slot == decode.Unwanted || slices.Contains(slots[:i], slot) {
			f.fields = append(f.fields, own.fields[i])
		} else {
			f.fields[slot].merge(own.fields[i])
		}
	}
	f.records += own.records
	if f.bad == nil {
		f.bad = own.bad
	}
	return nil
}

// worker profiles one chunk after another.
type worker struct {
	file     *Fields
	record   decode.Record
	reader   reader
	profiles []profile // by slot
	targets  []*field  // by slot
	records  int64
}

func (w *worker) Record() *decode.Record { return &w.record }

func (w *worker) Take() error {
	w.grow()
	w.records++
	for slot := range w.record.Values {
		if v := &w.record.Values[slot]; v.Kind != decode.Null {
			w.profiles[slot].add(v, &w.reader)
		}
	}
	return nil
}

func (w *worker) grow() {
	w.profiles = append(w.profiles, make([]profile, len(w.record.Names)-len(w.profiles))...)
}

func (w *worker) Commit(rejects []*datafile.Reject) error {
	if len(w.record.Names) > maxColumns || len(w.file.fields) > maxColumns {
		return fmt.Errorf("the records have more than %d different fields: give a schema that names those to keep", maxColumns)
	}
	w.grow()
	for _, name := range w.record.Names[len(w.targets):] {
		i := slices.IndexFunc(w.file.fields, func(f *field) bool { return f.source == name })
		if i < 0 {
			i, w.file.fields = len(w.file.fields), append(w.file.fields, &field{source: name})
		}
		w.targets = append(w.targets, w.file.fields[i])
	}
	for slot, target := range w.targets {
		target.profile.merge(&w.profiles[slot])
	}
	w.file.records += w.records
	if w.file.bad == nil && len(rejects) > 0 {
		w.file.bad = rejects[0]
	}
	clear(w.profiles)
	w.records, w.reader.sampling = 0, false
	return nil
}

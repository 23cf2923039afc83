package index_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

func TestCloseWaitsForAReadAndRefusesLaterOnes(t *testing.T) {
	const rows = 5000 // several blocks
	w := index.NewWriter(&format.Schema{Fields: []format.Field{{Name: "day", Type: format.String}}}, index.Options{TimeColumn: "day"})
	for range rows {
		check(w.Append("2024-05-01"))
	}
	path := filepath.Join(t.TempDir(), "days.gamay")
	written, err := w.WriteFile(t.Context(), path)
	check(err)
	segment, err := index.Open(path)
	check(err)
	read := 0
	for _, err := range segment.Rows() {
		read++
		if read == 1 {
			err = segment.Close()
		}
		check(err)
	}
	if read != rows || !reflect.DeepEqual(segment.Summary(), written) || segment.Schema().Fields[0].Name != "day" {
		t.Errorf("read %d rows of %+v", read, segment.Summary())
	}
	later := []error{segment.Close(), segment.Verify(), nil}
	for _, later[2] = range segment.Rows() {
	}
	for i, err := range later {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("call %d after Close gives %v", i, err)
		}
	}
}

func TestFaultySchemasAndOptionsAreRefused(t *testing.T) {
	city := format.Field{Name: "city", Type: format.String}
	for name, c := range map[string]struct {
		fields  []format.Field
		options index.Options
	}{
		"no type":               {fields: []format.Field{{Name: "city"}}},
		"unknown role":          {fields: []format.Field{{Name: "city", Type: format.String, Role: 9}}},
		"twice":                 {fields: []format.Field{city, city}},
		"default of other type": {fields: []format.Field{{Name: "city", Type: format.String, Default: format.Value{Type: format.Int}}}},
		"unknown column":        {[]format.Field{city}, index.Options{SortedColumn: "town"}},
		"unknown codec":         {[]format.Field{city}, index.Options{Columns: map[string]index.ColumnOptions{"city": {Raw: true, Codec: 9}}}},
	} {
		w := index.NewWriter(&format.Schema{Fields: c.fields}, c.options)
		err := w.Append(make([]any, len(c.fields))...)
		if err == nil {
			_, err = w.Encode(t.Context(), io.Discard)
		}
		if err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

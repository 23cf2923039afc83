package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

func segmentOf(t *testing.T, fields []format.Field, row ...any) *index.Segment {
	w := index.NewWriter(&format.Schema{Fields: fields}, index.Options{})
	check(w.Append(row...))
	var file bytes.Buffer
	_, err := w.Encode(t.Context(), &file)
	check(err)
	segment, err := index.FromBytes(t.Name(), file.Bytes())
	check(err)
	return segment
}

func TestSegmentsMayDifferInTheirColumns(t *testing.T) {
	id, tip := format.Field{Name: "id", Type: format.Long}, format.Field{Name: "tip", Type: format.Int, Role: format.Metric}
	first, older := segmentOf(t, []format.Field{id, tip}, 1, 5), segmentOf(t, []format.Field{id}, 2)
	queries := engine.New(engine.Options{})
	result, err := queries.Query(t.Context(), "SELECT id, tip FROM t ORDER BY id", first, older)
	if err != nil || fmt.Sprint(result.Rows) != "[[1 5] [2 <nil>]]" {
		t.Errorf("got %v, %v", result, err)
	}
	clashing := segmentOf(t, []format.Field{{Name: "id", Type: format.String}}, "x")
	if result, err := queries.Query(t.Context(), "SELECT id FROM t", first, clashing); err == nil {
		t.Errorf("a column of two types gives %v", result.Rows)
	}
}

func TestFailures(t *testing.T) {
	segment, queries := segmentOf(t, []format.Field{{Name: "id", Type: format.Int}}, 1), engine.New(engine.Options{})
	const sql = "SELECT id FROM t"
	if _, err := queries.Query(t.Context(), sql); !errors.As(err, new(engine.Error)) {
		t.Errorf("without segments: %v", err)
	}
	if _, err := engine.New(engine.Options{QueryMemory: 1}).Query(t.Context(), sql, segment); !errors.As(err, new(engine.Error)) {
		t.Errorf("without memory: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := queries.Query(cancelled, sql, segment); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	check(segment.Close())
	if _, err := queries.Query(t.Context(), sql, segment); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("closed: %v", err)
	}
}

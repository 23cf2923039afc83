package datafile

import (
	"context"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Surveyed is what a file's footer says about a field whose later values were not read.
type Surveyed struct {
	// Bounds are the least and the greatest value of each row group. They and HasNulls are set only for a field of whole
	// numbers or times.
	Bounds   []decode.Value
	HasNulls bool
}

// Survey is Read for someone who is choosing the types of columns. Once a chunk has shown values of a Parquet file's
// field, it is left null if the footer tells all that the others could. When no field is left, the file ends. Survey
// returns what the footer says about those fields, by name.
func (f *File) Survey(ctx context.Context, newWorker func() (Worker, error)) (map[string]*Surveyed, error) {
	surveyed := map[string]*Surveyed{}
	if p, ok := f.source.(*parquetFile); ok {
		p.isSurvey = true
		for _, field := range p.fields {
			field.isSkipped.Store(p.isAllNull(field))
			if summary, told := p.survey(field); told {
				surveyed[field.name], field.isSurveyed = &summary, true
			}
		}
	}
	return surveyed, f.Read(ctx, newWorker)
}

// statistics yields what the footer says about a flat field in each row group, and the group's rows.
func (p *parquetFile) statistics(field *parquetNode) iter.Seq2[parquetformat.Statistics, int64] {
	return func(yield func(parquetformat.Statistics, int64) bool) {
		for _, group := range p.file.Metadata().RowGroups {
			var statistics parquetformat.Statistics
			if field.column < len(group.Columns) {
				statistics = group.Columns[field.column].MetaData.Statistics
			}
			if !yield(statistics, group.NumRows) {
				return
			}
		}
	}
}

func (p *parquetFile) isAllNull(field *parquetNode) bool {
	if !field.isFlat() {
		return false
	}
	for statistics, rows := range p.statistics(field) {
		if statistics.NullCount != rows {
			return false
		}
	}
	return true
}

// survey reports whether the footer tells all that a field's later values could.
func (p *parquetFile) survey(field *parquetNode) (summary Surveyed, told bool) {
	declared := field.declared()
	switch {
	case !field.isFlat() && (declared.Type == format.Long || declared.Type.IsTime() || declared.Type == 0):
		return summary, false
	case declared.Type == format.String && field.isFlat() && !declared.Clock: // It may hold nothing but dates.
		return summary, false
	case declared.Type != format.Long && !declared.Type.IsTime() && declared.Type != 0:
		return summary, true
	case field.like.Unit == timefmt.Nanoseconds && field.like.Kind == decode.Instant: // The user is told if any are lost.
		return summary, false
	}
	for statistics, rows := range p.statistics(field) {
		summary.HasNulls = summary.HasNulls || statistics.NullCount > 0
		if statistics.NullCount == rows {
			continue
		}
		for _, raw := range [][]byte{statistics.MinValue, statistics.MaxValue} {
			bound, ok := field.bound(raw)
			if !ok {
				return summary, false
			}
			summary.Bounds = append(summary.Bounds, bound)
		}
	}
	return summary, true
}

// bound reads a statistic of a column of integers.
func (n *parquetNode) bound(raw []byte) (_ decode.Value, ok bool) {
	if size := map[parquet.Kind]int{parquet.Int32: 4, parquet.Int64: 8}[n.physical]; size == 0 || len(raw) != size {
		return decode.Value{}, false
	}
	stored := n.physical.Value(raw)
	value, err := n.convert(&stored, new(vector.Arena))
	return value, err == nil
}

// Skip says that the remaining values of a field are of no interest in a survey. Where that saves reading them, they
// become null. It may be called while the file is read.
func (f *File) Skip(name string) {
	p, ok := f.source.(*parquetFile)
	if !ok {
		return
	}
	for _, field := range p.fields {
		if field.name == name {
			field.isSkipped.Store(true)
		}
	}
}

// dropSkipped stops reading the fields that a survey has seen enough of, and reports whether any other is left.
func (p *parquetFile) dropSkipped() bool {
	for _, field := range p.fields {
		hasShownValues := slices.ContainsFunc(field.leaves, func(leaf *parquetNode) bool { return p.leaves[leaf.column].hasShownValue() })
		if !field.isSkipped.Load() && (!field.isSurveyed || !hasShownValues) {
			continue
		}
		for _, leaf := range field.leaves {
			p.leaves[leaf.column].drop()
		}
	}
	return slices.ContainsFunc(p.leaves, (*leafReader).wanted)
}

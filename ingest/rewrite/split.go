package rewrite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/timefmt"
	"github.com/gamaydb/gamay/internal/timespan"
)

// maxBuckets bounds the files that one rewrite makes. Rows of further buckets share one file.
const maxBuckets = 500

// Piece is the rows of one new file.
type Piece struct {
	// Span is the range of time, between two cuts or of one bucket, from which its rows were taken.
	Span timespan.Span

	options *Options
	parts   []part
	rows    int
}

// part is the rows that one input gives to a piece: their places in its file, in order of arrival.
type part struct {
	file *index.Segment
	rows []uint32
}

// Rows returns the number of rows that the piece reads.
func (p *Piece) Rows() int { return p.rows }

// pieceKey tells apart the rows that must not share a file.
type pieceKey struct {
	partition string
	span      timespan.Span
}

// splitter shares rows out among pieces.
type splitter struct {
	*Options
	pieces []*Piece
	open   map[pieceKey]*Piece
}

// Split shares the rows of the inputs out among pieces, in order of time. If no row is left, there is one empty piece.
// The pieces read from the inputs' files, which must stay open.
func Split(inputs []Input, options Options) ([]*Piece, error) {
	s := splitter{Options: &options, open: map[pieceKey]*Piece{}}
	for _, input := range inputs {
		if err := s.addInput(input); err != nil {
			return nil, err
		}
	}
	if len(s.pieces) == 0 {
		return []*Piece{{Span: timespan.Always, options: s.Options}}, nil
	}
	slices.SortStableFunc(s.pieces, func(a, b *Piece) int { return cmp.Compare(a.Span.First, b.Span.First) })
	return s.pieces, nil
}

func (s *splitter) addInput(input Input) error {
	rows, err := input.rows()
	if err != nil {
		return err
	}
	key := pieceKey{span: timespan.Always}
	if s.KeepPartitions {
		key.partition = partitionOf(input.File)
	}
	column := s.Table.Times(s.Schema)
	if column == nil || len(s.Cuts) == 0 && s.Bucket == 0 {
		s.add(key, input.File, rows)
		return nil
	}
	times, err := readTimes(input.File.Source(), column)
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		key.span = s.spanAround(times[rows[0]])
		n := 1
		for n < len(rows) && s.spanAround(times[rows[n]]) == key.span {
			n++
		}
		s.add(key, input.File, rows[:n])
		rows = rows[n:]
	}
	return nil
}

// spanAround returns the times that may share a file with ms. A row without a time lies in no range, and joins no other.
func (s *splitter) spanAround(ms int64) timespan.Span {
	if ms == timespan.NoTime {
		return timespan.Span{First: ms, Last: ms}
	}
	span := timespan.Through(timespan.NoTime - 1)
	if width := s.Bucket.Milliseconds(); width > 0 {
		span.First = timefmt.FloorDiv(ms, width) * width
		span.Last = span.First + width - 1
	}
	for _, cut := range s.Cuts {
		if cut <= ms {
			span.First = max(span.First, cut)
		} else {
			span.Last = min(span.Last, cut-1)
		}
	}
	return span
}

func (s *splitter) add(key pieceKey, file *index.Segment, rows []uint32) {
	if s.open[key] == nil && len(s.open) >= maxBuckets && len(s.Cuts) == 0 {
		key.span = timespan.Always
	}
	for len(rows) > 0 {
		p := s.open[key]
		if p == nil || p.rows == s.MaxRows {
			p = &Piece{Span: key.span, options: s.Options}
			s.open[key], s.pieces = p, append(s.pieces, p)
		}
		n := len(rows)
		if s.MaxRows > 0 {
			n = min(n, s.MaxRows-p.rows)
		}
		if len(p.parts) == 0 || p.parts[len(p.parts)-1].file != file {
			p.parts = append(p.parts, part{file: file})
		}
		last := &p.parts[len(p.parts)-1]
		last.rows, p.rows, rows = append(last.rows, rows[:n]...), p.rows+n, rows[n:]
	}
}

// rows returns the places of the rows that are kept, in order of arrival.
func (in Input) rows() ([]uint32, error) {
	arrivals, err := in.File.ArrivalOrder()
	if err != nil {
		return nil, err
	}
	places := make([]uint32, in.File.Source().Len())
	for row := range places {
		places[row] = uint32(row)
	}
	for place, arrival := range arrivals {
		places[arrival] = uint32(place)
	}
	if in.Dropped == nil {
		return places, nil
	}
	kept := places[:0]
	for arrival, place := range places {
		if !in.Dropped.Contains(uint32(arrival)) {
			kept = append(kept, place)
		}
	}
	return kept, nil
}

// partitionOf names the one partition that a file lies in, for each column in which it lies in just one.
func partitionOf(file *index.Segment) (name string) {
	partitions := file.Summary().Partitions
	for _, column := range slices.Sorted(maps.Keys(partitions)) {
		if len(partitions[column]) == 1 {
			name += fmt.Sprintln(column, partitions[column][0])
		}
	}
	return name
}

// readTimes returns the time of each row, by its place.
func readTimes(src segment.Source, column *timespan.Column) ([]int64, error) {
	times := slices.Repeat([]int64{timespan.NoTime}, src.Len())
	return times, src.Guard(func() {
		stored := segment.ColumnOf(src, column.Field)
		if stored == nil {
			return
		}
		var values vector.Vector
		for block := range segment.Blocks(src.Len()) {
			stored.Read(segment.WholeBlock(block, src.Len()), &values)
			column.EachTime(&values, func(i int, ms int64) { times[block*segment.BlockRows+i] = ms })
		}
	})
}

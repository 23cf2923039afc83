package rewrite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/pool"
)

// Lacks reports whether a file is without one of some columns.
func Lacks(file *index.Segment, columns *format.Schema) bool {
	return slices.ContainsFunc(columns.Fields, func(field format.Field) bool { return file.Schema().Identified(field.Identity()) == nil })
}

// Reorder is Rebuild for a reloaded copy of a committed file that has added columns, but lost the order of arrival.
// It finds each committed row in the copy by its values. Rows that are equal in those can take each other's places,
// since what was added follows from them. If some row is not found, it rebuilds the committed file instead.
func Reorder(
	ctx context.Context, w io.Writer, reloaded, committed *index.Segment, schema *config.Schema, table *config.Table,
) (index.Summary, error) {
	order, err := Input{File: committed}.rows()
	if err != nil {
		return index.Summary{}, err
	}
	wanted, err := sortedDigests(ctx, committed.Source(), committed.Schema())
	if err != nil {
		return index.Summary{}, err
	}
	found, err := sortedDigests(ctx, reloaded.Source(), committed.Schema())
	if err != nil {
		return index.Summary{}, err
	}
	if !slices.EqualFunc(wanted, found, func(a, b rowDigest) bool { return a.sum == b.sum }) {
		return rebuild(ctx, w, committed, order, schema, table)
	}
	movedTo := make([]uint32, len(order))
	for i, row := range wanted {
		movedTo[row.place] = found[i].place
	}
	for arrival, place := range order {
		order[arrival] = movedTo[place]
	}
	return rebuild(ctx, w, reloaded, order, schema, table)
}

// rowDigest stands for the values of the row at a place.
type rowDigest struct {
	sum   [16]byte
	place uint32
}

// sortedDigests returns a digest of some columns for each row.
func sortedDigests(ctx context.Context, src segment.Source, columns *format.Schema) ([]rowDigest, error) {
	var stored []storedColumn
	var err error
	damage := src.Guard(func() { stored, err = storedColumns(src, columns) })
	if err = cmp.Or(damage, err); err != nil {
		return nil, err
	}
	digests, batch := make([]rowDigest, src.Len()), vector.NewBatch(columns)
	var rows []uint32
	var values []byte
	digestBlock := func(first int) {
		rows = rows[:0]
		for place := first; place < min(first+segment.BlockRows, src.Len()); place++ {
			rows = append(rows, uint32(place))
		}
		batch.Reset()
		for _, column := range stored {
			column.read(rows, src.Len(), batch[column.position])
		}
		for i, place := range rows {
			values = values[:0]
			for _, column := range stored {
				values = appendCell(values, batch[column.position], i)
			}
			sum := sha256.Sum256(values)
			digests[place] = rowDigest{[16]byte(sum[:]), place}
		}
	}
	for first := 0; first < src.Len(); first += segment.BlockRows {
		err := pool.Default.Run(ctx, pool.Background, 1, func(int) error { return src.Guard(func() { digestBlock(first) }) })
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(digests, func(a, b rowDigest) int {
		return cmp.Or(slices.Compare(a.sum[:], b.sum[:]), cmp.Compare(a.place, b.place))
	})
	return digests, nil
}

// appendCell adds bytes that tell a row of a vector from any that differs.
func appendCell(dst []byte, v *vector.Vector, row int) []byte {
	const end, null, present = 0, 1, 2
	if v.IsNull(row) {
		return append(dst, null, end)
	}
	from, to := row, row+1
	if v.Multi {
		from, to = v.Span(row)
	}
	for i := from; i < to; i++ {
		value := v.Value(i)
		if value.Null {
			dst = append(dst, null)
			continue
		}
		dst = binary.AppendVarint(append(dst, present), value.Int)
		dst = binary.AppendUvarint(dst, math.Float64bits(value.Float))
		dst = append(binary.AppendUvarint(dst, uint64(len(value.Text))), value.Text...)
	}
	return append(dst, end)
}

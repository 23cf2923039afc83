package keys

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

const snapshotFormat = 2

// A snapshot is stored as a segment file, so that it is hashed, verified, copied and backed up as any other is.
// The first row has only the header, as JSON. Each of the others has one SegmentState, with portable roaring bitmaps.
var snapshotSchema = &format.Schema{Fields: []format.Field{
	columnHeader:    {Name: "header", Type: format.String},
	columnSequence:  {Name: "sequence", Type: format.Long},
	columnRows:      {Name: "rows", Type: format.Long},
	columnDeleted:   {Name: "deleted", Type: format.Boolean},
	columnDead:      {Name: "dead", Type: format.Bytes},
	columnForgotten: {Name: "forgotten", Type: format.Bytes},
	columnCompared:  {Name: "compared", Type: format.Bytes},
}}

const (
	columnHeader = iota
	columnSequence
	columnRows
	columnDeleted
	columnDead
	columnForgotten
	columnCompared
)

type fileHeader struct {
	Format int `json:"format"`
	Header
}

// Encode returns a detached snapshot as a file, and its hash. The same state always gives the same bytes.
func (s *Snapshot) Encode(ctx context.Context) (data []byte, hash string, err error) {
	header, err := json.Marshal(fileHeader{snapshotFormat, s.Header})
	if err != nil {
		return nil, "", err
	}
	rows := [][]format.Value{make([]format.Value, len(snapshotSchema.Fields))}
	rows[0][columnHeader].Text = string(header)
	for _, state := range slices.Concat(s.Segments, s.deleted) {
		row := make([]format.Value, len(snapshotSchema.Fields))
		row[columnSequence].Int, row[columnRows].Int = int64(state.Sequence), int64(state.rows)
		if state.deleted {
			row[columnDeleted].Int = 1
		}
		row[columnDead].Text, row[columnForgotten].Text = encodeBitmap(state.dead), encodeBitmap(state.forgotten)
		row[columnCompared].Text = string(state.compared)
		rows = append(rows, row)
	}
	batch := vector.NewBatch(snapshotSchema)
	for _, row := range rows {
		for i, value := range row {
			value.Type = snapshotSchema.Fields[i].Type
			batch[i].Append(value)
		}
	}
	table := index.NewMutable(snapshotSchema, index.Options{})
	if err := table.Append(batch); err != nil {
		return nil, "", err
	}
	var file bytes.Buffer
	summary, err := index.Build(ctx, &file, table.Source(), index.Options{})
	return file.Bytes(), summary.Hash, err
}

// encodeBitmap goes by way of plain words, since the containers of a bitmap depend on how it came about.
func encodeBitmap(rows *roaring.Bitmap) string {
	canonical := roaring.FromDense(rows.ToDense(), false)
	canonical.RunOptimize()
	var encoded bytes.Buffer
	_, _ = canonical.WriteTo(&encoded) // a buffer cannot fail
	return encoded.String()
}

// DecodeSnapshot undoes Encode.
func DecodeSnapshot(data []byte) (s *Snapshot, hash string, err error) {
	file, err := index.FromBytes("key snapshot", data)
	if err != nil {
		return nil, "", err
	}
	defer file.Release()
	if err := file.Verify(); err != nil {
		return nil, "", err
	}
	s = &Snapshot{}
	source, batch := file.Source(), vector.NewBatch(snapshotSchema)
	for row := range uint32(source.Len()) {
		for i := range snapshotSchema.Fields {
			read(source, &snapshotSchema.Fields[i], segment.Listed([]uint32{row}), batch[i])
		}
		if row == 0 {
			err = s.decodeHeader(batch[columnHeader].Texts[0])
		} else {
			err = s.decodeState(batch)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return s, file.Summary().Hash, nil
}

func versionError(version int) error {
	return fmt.Errorf("key snapshot has version %d, and this release reads up to version %d", version, snapshotFormat)
}

func (s *Snapshot) decodeHeader(text string) error {
	var header fileHeader
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return err
	}
	if header.Format != snapshotFormat {
		return versionError(header.Format)
	}
	s.Header = header.Header
	return nil
}

func (s *Snapshot) decodeState(row vector.Batch) error {
	state := &SegmentState{
		Sequence: int(row[columnSequence].Ints[0]), rows: int(row[columnRows].Ints[0]), deleted: row[columnDeleted].Ints[0] != 0,
		dead: roaring.New(), forgotten: roaring.New(), compared: []byte(row[columnCompared].Texts[0]),
	}
	if state.deleted {
		s.deleted = append(s.deleted, state)
	} else {
		s.Segments = append(s.Segments, state)
	}
	return errors.Join(
		state.dead.UnmarshalBinary([]byte(row[columnDead].Texts[0])),
		state.forgotten.UnmarshalBinary([]byte(row[columnForgotten].Texts[0])))
}

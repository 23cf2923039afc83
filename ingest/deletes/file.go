package deletes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

// FileName stands for a segment's name in the files of deleted rows. No segment can have it.
const FileName = "~deletes"

// File describes the file that holds a table's Set. It is zero until rows are first deleted.
type File struct {
	// Version counts the deletions so far.
	Version  int    `json:"version"`
	Hash     string `json:"hash"`
	Bytes    int64  `json:"bytes"`
	Location string `json:"location"`
}

// A set is stored as a segment file, so that it is hashed, verified and copied as any other is. Each row has the key of
// a segment and a portable roaring bitmap. The version gives each file of a table a name of its own.
var fileSchema = &format.Schema{Fields: []format.Field{
	{Name: "segment", Type: format.String},
	{Name: "hash", Type: format.String},
	{Name: "created", Type: format.Long},
	{Name: "rows", Type: format.Bytes},
	{Name: "version", Type: format.Long},
}}

// Encode returns the set as a file with the given version, which has no Location yet.
func (s *Set) Encode(ctx context.Context, version int) (File, []byte, error) {
	writer := index.NewWriter(fileSchema, index.Options{})
	bitmaps := maps.Collect(s.All())
	for _, key := range slices.SortedFunc(maps.Keys(bitmaps), compareKeys) {
		if err := writer.Append(key.Name, key.Hash, key.Created, EncodeRows(bitmaps[key]), version); err != nil {
			return File{}, nil, err
		}
	}
	var data bytes.Buffer
	summary, err := writer.Encode(ctx, &data)
	return File{Version: version, Hash: summary.Hash, Bytes: summary.Bytes}, data.Bytes(), err
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Created, b.Created))
}

// Decode returns the set in data, provided that those are the bytes of the file.
func (f File) Decode(data []byte) (*Set, error) {
	file, err := index.FromBytes("the file of deleted rows", data)
	if err != nil {
		return nil, err
	}
	defer file.Release()
	if err := file.Verify(); err != nil {
		return nil, err
	}
	found := file.Summary().Hash
	if found != f.Hash {
		return nil, fmt.Errorf("the file of deleted rows has hash %s, not %s", found, f.Hash)
	}
	s := &Set{map[Key]*roaring.Bitmap{}}
	for row, err := range file.Rows("segment", "hash", "created", "rows") {
		if err != nil {
			return nil, err
		}
		key := Key{row[0].(string), row[1].(string), row[2].(int64)}
		if s.bitmaps[key], err = DecodeRows(row[3].([]byte)); err != nil {
			return nil, fmt.Errorf("segment %s: %w", key.Name, err)
		}
	}
	return s, nil
}

// EncodeRows returns a bitmap in its portable form.
func EncodeRows(rows *roaring.Bitmap) []byte {
	compact := rows.Clone()
	compact.RunOptimize()
	var encoded bytes.Buffer
	_, _ = compact.WriteTo(&encoded) // a buffer cannot fail
	return encoded.Bytes()
}

// DecodeRows undoes EncodeRows.
func DecodeRows(data []byte) (*roaring.Bitmap, error) {
	rows := roaring.New()
	err := rows.UnmarshalBinary(data)
	if err == nil {
		err = rows.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("its bitmap of deleted rows is damaged: %w", err)
	}
	return rows, nil
}

package controller

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/cluster/backup"
	"github.com/gamaydb/gamay/cluster/erase"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/refusal"
)

// addDeletes gives the manifest of a view the deleted rows of its segments.
func (b *Backups) addDeletes(ctx context.Context, view *meta.View, manifest *backup.Manifest) error {
	for _, saved := range manifest.Tables {
		t := view.Table(saved.Config.NameWithType())
		set, err := b.deletes.Load(ctx, t)
		if err != nil {
			return err
		}
		saved.DeletedRows = map[string][]byte{}
		for _, s := range saved.Segments {
			rows := set.Of(s.DeletesKey())
			if rows != nil {
				saved.DeletedRows[s.Name] = deletes.EncodeRows(rows)
			}
		}
		for s := range t.Segments() {
			// A restored table would read the messages of a segment that is left out again.
			if set.Of(s.DeletesKey()) != nil && saved.DeletedRows[s.Name] == nil && !t.Hidden(s.Name) {
				return refusal.NotReady.Errorf("cannot back up table %s: the deep store lacks files up to segment %s", t.Name(), s.Name)
			}
		}
	}
	return nil
}

// restoredDeletes returns the file of a saved table's deleted rows, if it has any, and names it in the table's record.
func restoredDeletes(ctx context.Context, record *meta.TableRecord, t *backup.Table) (data []byte, err error) {
	bitmaps := map[deletes.Key]*roaring.Bitmap{}
	for _, s := range t.Segments {
		encoded := t.DeletedRows[s.Name]
		if encoded == nil {
			continue
		}
		rows, err := deletes.DecodeRows(encoded)
		if err == nil && (rows.IsEmpty() || int64(rows.Maximum()) >= int64(s.Rows)) {
			err = fmt.Errorf("its deleted rows are not among its %d rows", s.Rows)
		}
		if err != nil {
			return nil, refusal.Invalid.Errorf("segment %s: %w", s.Name, err)
		}
		bitmaps[s.DeletesKey()] = rows
	}
	if len(bitmaps) == 0 {
		return nil, nil
	}
	record.Deletes, data, err = erase.Encode(ctx, record.ID, new(deletes.Set).With(bitmaps), 1)
	return data, err
}

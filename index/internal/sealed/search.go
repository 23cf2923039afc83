package sealed

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/internal/segment"
)

// encodeSearch writes the sections of the text and JSON indexes.
func (w *columnWriter) encodeSearch() error { return nil }

// Search implements segment.Column.
func (c *column) Search(segment.SearchKind, string) (*roaring.Bitmap, error) { return nil, nil }

// verifySearch checks the sections of the text and JSON indexes.
func (c *column) verifySearch(report) {}

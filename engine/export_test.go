package engine

import (
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
)

// CatalogOf returns a catalog of one table, which is a segment.
func CatalogOf(e *Engine, s *index.Segment) Catalog {
	return &localTable{engine: e, segments: []segment.Snapshot{{Source: s.Source()}}}
}

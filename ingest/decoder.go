package ingest

import (
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/config"
)

// CheckDecoder says what is wrong with the decoder's settings in a realtime table's config, whose variables have been
// expanded. It connects to nothing.
func CheckDecoder(schema *config.Schema, table *config.Table) error {
	_, err := pipeline.NewStream(schema, table, 0)
	return err
}

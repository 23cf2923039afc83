// Package sources opens the stream that a table's config names. It is the one place that knows every
// kind of stream.
package sources

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/kafka"
	"github.com/gamaydb/gamay/ingest/stream/kinesis"
	"github.com/gamaydb/gamay/ingest/stream/pulsar"
	"github.com/gamaydb/gamay/ingest/stream/push"
)

var openers = map[string]func(map[string]string) (stream.Source, error){
	"kafka":   kafka.Open,
	"kinesis": kinesis.Open,
	"pulsar":  pulsar.Open,
	"push":    push.Describe,
}

// Open returns the source that one of a table's streamConfigMaps describes. It checks the settings
// and makes no connection, so it also serves to validate a config.
func Open(settings map[string]string) (stream.Source, error) {
	streamType := settings["streamType"]
	open, ok := openers[strings.ToLower(streamType)]
	if !ok {
		return nil, fmt.Errorf("streamType %q is not one of %s", streamType, strings.Join(slices.Sorted(maps.Keys(openers)), ", "))
	}
	return open(settings)
}

package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/stream"
)

// decoder turns the messages of one segment into rows, and accounts for those that give none.
type decoder struct {
	table       *Table
	spec        int
	partition   int
	pipeline    *pipeline.Stream
	checks      *pipeline.Checks
	stopOnError bool

	rejections []rejection // of the last chunk
	firstRows  []int       // for each message of the last chunk, the rows before its own
}

func newDecoder(t *Table, spec Spec, partition int) (*decoder, error) {
	table, err := spec.Config.Expand(t.host.options.Lookup)
	if err != nil {
		return nil, err
	}
	rows, err := pipeline.NewStream(spec.Schema, table, partition)
	if err != nil {
		return nil, err
	}
	d := &decoder{table: t, spec: spec.Number, partition: partition, pipeline: rows, stopOnError: table.Stream.StopOnDecodeError}
	d.checks = pipeline.NewChecks(spec.Schema, table)
	if table.Pushed() { // whatever is in its log has been acknowledged
		d.checks = new(pipeline.Checks)
	}
	return d, nil
}

// decode fills a batch from messages, and returns how many it used. An error is about the next one, which is to be
// offered again.
func (d *decoder) decode(ctx context.Context, batch vector.Batch, messages []stream.Message, room int) (used int, err error) {
	batch.Reset()
	d.rejections = d.rejections[:0]
	d.firstRows = d.firstRows[:0]
	pushed := d.table.checkers.Load()
	if pushed != nil && pushed.spec.Number == d.spec && pushed.spec.Config.Pushed() {
		taken, toDecode := pushed.handoff.Take(batch, messages[:min(len(messages), room)])
		for row := range taken {
			d.firstRows = append(d.firstRows, row)
		}
		if taken > 0 {
			return taken, nil
		}
		messages = messages[:toDecode]
	}
	counters := &d.table.counters
	defer func() { counters.addPipeline(d.pipeline.TakeCounts()) }()
	for bytes := 0; used < len(messages) && batch.Len() < room && bytes < chunkBytes; used++ {
		m := &messages[used]
		d.firstRows = append(d.firstRows, batch.Len())
		bytes += len(m.Value)
		if m.Value == nil && !d.pipeline.ReadsTombstones() {
			counters.tombstones.Inc()
			continue
		}
		first := batch.Len()
		err := d.pipeline.Append(ctx, batch, m)
		if err == nil {
			err = d.checks.Apply(batch, first)
		}
		switch {
		case err == nil:
		case errors.Is(err, pipeline.ErrUnavailable) || ctx.Err() != nil:
			return used, err
		case d.stopOnError:
			return used, fmt.Errorf("stopOnDecodeError: message at offset %v of partition %d: %w", m.Offset, d.partition, err)
		default:
			d.rejections = append(d.rejections, rejection{used, err})
		}
	}
	return used, nil
}

// reject adds the messages of the last chunk whose rows the keys refused to its rejections.
func (d *decoder) reject(refused []keys.Refusal) {
	for _, refusal := range refused {
		next, _ := slices.BinarySearch(d.firstRows, refusal.Row+1)
		d.rejections = append(d.rejections, rejection{next - 1, refusalError(refusal)})
	}
	slices.SortStableFunc(d.rejections, func(a, b rejection) int { return a.index - b.index })
	d.rejections = slices.CompactFunc(d.rejections, func(a, b rejection) bool { return a.index == b.index })
}

package pipeline

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
)

// changes is what a stream of change events has in place of a decoder of records.
type changes struct {
	decoder *decode.Debezium
	// mirrors is set if a delete removes its row. Otherwise each event is a row of its own.
	mirrors    bool
	deleteSlot int
	timeSlot   int   // of the time column, or Unwanted if that is part of the key
	dataSlots  []int // of the schema's columns outside the key
	// filtersEvents is set if the filter reads what describes an event. A filter of rows cannot judge a delete, whose
	// values are mostly missing.
	filtersEvents bool
}

func newChanges(record *decode.Record, schema *config.Schema, table *config.Table) (*changes, error) {
	decoder, err := decode.NewDebezium(record, schema, table)
	if err != nil {
		return nil, err
	}
	c := &changes{decoder: decoder, mirrors: table.Mirrors(), timeSlot: decode.Unwanted}
	if c.mirrors {
		c.deleteSlot = record.Want(table.Upsert.DeleteColumn)
	}
	if !slices.Contains(schema.PrimaryKey, table.TimeColumn) {
		c.timeSlot = slices.Index(record.Names, table.TimeColumn)
	}
	for slot, field := range schema.Fields {
		if !slices.Contains(schema.PrimaryKey, field.Name) {
			c.dataSlots = append(c.dataSlots, slot)
		}
	}
	if filter := table.Ingestion.Filter; filter != nil {
		c.filtersEvents = slices.ContainsFunc(filter.Inputs, decode.IsEventField)
	}
	return c, nil
}

// ReadsTombstones reports whether a message without a value gives a row, which deletes its key.
func (s *Stream) ReadsTombstones() bool { return s.changes != nil && s.changes.mirrors }

func (s *Stream) appendChange(ctx context.Context, dst vector.Batch, m *stream.Message) error {
	change, err := s.changes.decoder.DecodeChange(ctx, m.Key, m.Value)
	if err != nil || change == decode.NoChange {
		return err
	}
	s.fillEnvelope(m)
	if change == decode.Delete && s.changes.mirrors {
		return s.appendDelete(dst, m)
	}
	before := dst.Len()
	if err := s.rows.Append(dst, m.Timestamp); err != nil {
		return err
	}
	filteredOut := dst.Len() == before && !s.changes.filtersEvents
	if change != decode.Update || !s.changes.mirrors || !filteredOut {
		return nil
	}
	// The row may have passed the filter until now, and must not stay as it was.
	for _, slot := range s.changes.dataSlots {
		s.rows.Record.Values[slot].Kind = decode.Null
	}
	return s.appendDelete(dst, m)
}

// appendDelete needs only the key. A database may fill the other fields with zeros and empty texts, which must not
// keep the row alive by failing a transform or a check.
func (s *Stream) appendDelete(dst vector.Batch, m *stream.Message) error {
	r, c := s.rows, s.changes
	lenient, filter, nulled := r.lenient, r.filter, r.counts.Nulled
	defer func() { r.lenient, r.filter, r.counts.Nulled = lenient, filter, nulled }()
	r.lenient = true
	if !c.filtersEvents {
		r.filter = nil
	}
	if c.timeSlot != decode.Unwanted {
		r.Record.Values[c.timeSlot].Kind = decode.Null
	}
	r.Record.Values[c.deleteSlot] = decode.Value{Kind: decode.Bool, Int: 1}
	return r.Append(dst, m.Timestamp)
}

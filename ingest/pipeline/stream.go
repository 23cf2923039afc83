package pipeline

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
)

// ErrUnavailable marks a fault that lies outside the message, and may pass. The message must be offered again.
var ErrUnavailable = decode.ErrUnavailable

// Stream turns the messages of one partition into rows. It serves one goroutine.
type Stream struct {
	rows     *Rows
	decoder  decode.Message // nil if changes is set
	changes  *changes
	envelope []envelopeField
}

// envelopeField is a field that comes from around a message's value: its key, a header or the stream's metadata.
type envelopeField struct {
	slot   int
	binary bool // its column is BYTES
	read   func(*stream.Message) []byte
}

// NewStream returns the pipeline for a partition of a realtime table.
func NewStream(schema *config.Schema, table *config.Table, partition int) (*Stream, error) {
	dialect, err := decode.ParseDialect(table.Stream.Decoder.Properties)
	if err != nil {
		return nil, err
	}
	s := new(Stream)
	source := Source{Stream: true, ListDelimiter: dialect.ListDelimiter, Times: table.Stream.Decoder.Times}
	if s.rows, err = NewRows(schema, table, source); err != nil {
		return nil, err
	}
	for slot, name := range s.rows.Record.Fields() {
		// A field that is merely spelled alike must not take the place of a transform's result, the key or a hidden column.
		if s.rows.computes(slot) || strings.HasPrefix(name, "__") || strings.HasPrefix(name, "$") {
			s.rows.Record.MatchExactly(slot)
		}
	}
	if table.Stream.Decoder.Encoding == config.Debezium {
		s.changes, err = newChanges(&s.rows.Record, schema, table)
	} else {
		s.decoder, err = decode.NewMessage(&s.rows.Record, schema, table.Stream.Decoder)
	}
	if err != nil {
		return nil, err
	}
	for slot, name := range s.rows.Record.Fields() {
		if read := envelopeReader(name, partition); read != nil {
			field := schema.Field(s.rows.Record.Names[slot])
			s.envelope = append(s.envelope, envelopeField{slot, field != nil && field.Type == format.Bytes, read})
		}
	}
	return s, nil
}

// Append adds the rows of a message to dst, which has the table's columns: usually one, none if it is filtered out
// or a skipped tombstone, several if it is unnested. They share no memory with the message. After an error dst is as it was.
// Unless the error is ErrUnavailable, it is the reason why every replica rejects this message.
func (s *Stream) Append(ctx context.Context, dst vector.Batch, m *stream.Message) error {
	if m.Value == nil && !s.ReadsTombstones() {
		return nil
	}
	s.rows.Record.Reset()
	if s.changes != nil {
		return s.appendChange(ctx, dst, m)
	}
	if err := s.decoder.DecodeMessage(ctx, vector.UnsafeText(m.Value)); err != nil {
		return err
	}
	if len(s.envelope) > 0 {
		s.fillEnvelope(m)
	}
	return s.rows.Append(dst, m.Timestamp)
}

func (s *Stream) fillEnvelope(m *stream.Message) {
	record := &s.rows.Record
	for _, field := range s.envelope {
		switch raw := field.read(m); {
		case raw == nil:
		case field.binary || !utf8.Valid(raw):
			record.Values[field.slot] = decode.Value{Kind: decode.Bytes, Text: vector.UnsafeText(raw)}
		default:
			record.Values[field.slot] = decode.Value{Kind: decode.Text, Text: vector.UnsafeText(raw)}
		}
	}
}

// TakeCounts returns the counts since it was last called.
func (s *Stream) TakeCounts() Counts { return s.rows.TakeCounts() }

// envelopeReader returns how to find a field outside a message's value, or nil if its name does not ask for that.
func envelopeReader(name string, partition int) func(*stream.Message) []byte {
	var digits []byte
	switch name {
	case "__key":
		return func(m *stream.Message) []byte { return m.Key }
	case "__metadata$offset":
		return func(m *stream.Message) []byte { return []byte(m.Offset.String()) }
	case "__metadata$partition":
		digits = strconv.AppendInt(digits, int64(partition), 10)
		return func(*stream.Message) []byte { return digits }
	case "__metadata$recordTimestamp":
		return func(m *stream.Message) []byte {
			if m.Timestamp == 0 {
				return nil
			}
			digits = strconv.AppendInt(digits[:0], m.Timestamp, 10)
			return digits
		}
	}
	if key, ok := strings.CutPrefix(name, "__header$"); ok {
		return func(m *stream.Message) []byte { return lastValue(m.Headers, key) }
	}
	if key, ok := strings.CutPrefix(name, "__metadata$"); ok {
		return func(m *stream.Message) []byte { return lastValue(m.Metadata, key) }
	}
	return nil
}

func lastValue(headers []stream.Header, key string) (value []byte) {
	for _, header := range headers {
		if string(header.Key) == key {
			value = header.Value
		}
	}
	return value
}

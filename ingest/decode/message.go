package decode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/internal/config"
)

// Message decodes the messages of a stream, each of which holds one record.
type Message interface {
	// DecodeMessage fills the record, which has been reset. An error is the message's fault, unless it is ErrUnavailable.
	DecodeMessage(ctx context.Context, message string) error
}

// ErrUnavailable marks a fault that lies outside the message. It may pass, or a change of the config may mend it.
var ErrUnavailable = errors.New("the message cannot be decoded yet")

// NewMessage returns the decoder that a stream's config asks for.
func NewMessage(record *Record, schema *config.Schema, decoder config.Decoder) (Message, error) {
	switch decoder.Encoding {
	case config.CSV:
		return newCSVMessage(record, decoder.Properties)
	case config.Avro:
		return newAvroMessage(record, decoder)
	case config.ConfluentAvro:
		return newConfluentAvroMessage(record, decoder)
	case config.Protobuf:
		return newProtobufMessage(record, schema, decoder.Properties)
	case config.ConfluentProtobuf:
		return newConfluentProtobufMessage(record, schema, decoder)
	default:
		return jsonMessage{NewJSON(record, "")}, nil
	}
}

type jsonMessage struct{ *JSON }

func (d jsonMessage) DecodeMessage(_ context.Context, message string) error {
	message = strings.TrimPrefix(message, "\ufeff")
	err := d.Decode(message)
	if err != nil && !utf8.ValidString(message) {
		return decodeAroundBadText(d.record, message, d.Decode)
	}
	return err
}

// decodeAroundBadText reads a message that is not all UTF-8, which does no harm in a field that nothing wants.
func decodeAroundBadText(record *Record, message string, decode func(string) error) error {
	const standIn = "\uffff" // Unicode keeps it for such internal use
	record.Reset()
	if err := decode(strings.ToValidUTF8(message, standIn)); err != nil {
		return err
	}
	for slot, v := range record.Values {
		isText := v.Kind == Text || v.Kind == Cell || v.Kind == Nested
		if isText && strings.Contains(v.Text, standIn) {
			return fmt.Errorf("field %s is not valid UTF-8", record.Names[slot])
		}
	}
	return nil
}

// csvMessage reads a line of cells. Unless the config gives a header, each message starts with its own.
type csvMessage struct {
	CSV
	ownHeader bool
	header    string // the line that slots was made from
}

func newCSVMessage(record *Record, properties map[string]string) (Message, error) {
	dialect, err := ParseDialect(properties)
	if err != nil {
		return nil, err
	}
	if dialect.Delimiter == 0 {
		dialect.Delimiter = DefaultDialect.Delimiter
	}
	d := &csvMessage{CSV: CSV{Dialect: dialect, record: record}, ownHeader: properties["header"] == ""}
	if !d.ownHeader {
		return d, d.setHeader(properties["header"])
	}
	return d, nil
}

func (d *csvMessage) setHeader(line string) error {
	names, _, err := d.Split(line, 0)
	if err != nil {
		return fmt.Errorf("header: %w", err)
	}
	decoder, err := NewCSV(d.record, d.Dialect, names)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(decoder.slots, func(slot int) bool { return slot != Unwanted }) {
		return fmt.Errorf("the header %.80q names none of the table's columns: set decoder.prop.header", line)
	}
	d.slots, d.header = decoder.slots, strings.Clone(line)
	return nil
}

func (d *csvMessage) DecodeMessage(_ context.Context, message string) error {
	if !utf8.ValidString(message) {
		return decodeAroundBadText(d.record, message, d.decodeLine)
	}
	return d.decodeLine(message)
}

func (d *csvMessage) decodeLine(message string) error {
	message = strings.TrimPrefix(message, "\ufeff")
	start := 0
	if d.ownHeader {
		start = nextLine(message, 0)
		if message[:start] != d.header {
			if err := d.setHeader(message[:start]); err != nil {
				return err
			}
		}
	}
	switch line, err := d.Decode(message, start); {
	case err != nil:
		return err
	case line.Filled == 0:
		return errors.New("it holds no line of cells")
	case line.Filled > len(d.slots): // a stray delimiter has moved its values into other columns
		return fmt.Errorf("the header has %d cells, but the line has %d", len(d.slots), line.Cells)
	case SkipSpace(message, line.End) < len(message):
		return errors.New("it holds more than one line of cells")
	}
	return nil
}

package decode

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gamaydb/gamay/internal/config"
)

// A message is read as Avro's own libraries read it: bytes after the record are ignored.

func newAvroParser(decoder config.Decoder) avroParser {
	return avroParser{ignoreTimes: decoder.Times == config.TimesAsCounts, ignoreLogical: decoder.IgnoreLogicalTypes}
}

// avroMessage reads records whose schema stands in the table's config.
type avroMessage struct {
	*Avro
	skip int
}

func newAvroMessage(record *Record, decoder config.Decoder) (Message, error) {
	properties := decoder.Properties
	if properties["schema"] == "" {
		return nil, errors.New("the Avro decoder needs the writer's schema in decoder.prop.schema")
	}
	schema, err := newAvroParser(decoder).parse(properties["schema"])
	if err != nil {
		return nil, fmt.Errorf("decoder.prop.schema: %w", err)
	}
	d := avroMessage{Avro: NewAvro(record, schema)}
	if text := properties["leading.bytes.to.strip"]; text != "" {
		if d.skip, err = strconv.Atoi(text); err != nil || d.skip < 0 {
			return nil, fmt.Errorf("decoder.prop.leading.bytes.to.strip: %q is not a number of bytes", text)
		}
	}
	return d, nil
}

func (d avroMessage) DecodeMessage(_ context.Context, message string) error {
	_, err := d.Decode(message[min(d.skip, len(message)):])
	return err
}

// confluentAvroMessage reads records whose schemas are in a registry.
type confluentAvroMessage struct{ schemas *schemaCache[*Avro] }

func newConfluentAvroMessage(record *Record, decoder config.Decoder) (Message, error) {
	registry, err := newRegistry(decoder)
	if err != nil {
		return nil, err
	}
	schemas := newAvroCache(registry, "value", newAvroParser(decoder), func(schema *AvroSchema) *Avro { return NewAvro(record, schema) })
	return confluentAvroMessage{schemas}, nil
}

func (d confluentAvroMessage) DecodeMessage(ctx context.Context, message string) error {
	decoder, datum, err := d.schemas.unframe(ctx, message)
	if err == nil {
		_, err = decoder.Decode(datum)
	}
	return err
}

// newAvroCache returns a cache of what prepare makes of Avro schemas.
func newAvroCache[T any](registry *registry, part string, parser avroParser, prepare func(*AvroSchema) T) *schemaCache[T] {
	return newSchemaCache(registry, part, "AVRO", func(schemas []namedSchema) (prepared T, _ error) {
		texts := make([]string, len(schemas))
		for i, schema := range schemas {
			texts[i] = schema.text
		}
		schema, err := parser.parse(texts...)
		if err != nil {
			return prepared, err
		}
		return prepare(schema), nil
	})
}

package decode

import (
	"context"
	"errors"

	"github.com/gamaydb/gamay/internal/config"
)

// debeziumAvro reads change events that Confluent's Avro converter has written.
type debeziumAvro struct {
	values, keys *schemaCache[*avroType]
	envelope     Avro
	decoders     map[avroTarget]*Avro
}

// avroTarget is a type of record, and the record that its fields go into.
type avroTarget struct {
	t      *avroType
	record *Record
}

func newDebeziumAvro(decoder config.Decoder) (*debeziumAvro, error) {
	registry, err := newRegistry(decoder)
	if err != nil {
		return nil, err
	}
	parser, root := avroParser{connectTypes: true}, func(schema *AvroSchema) *avroType { return schema.root }
	return &debeziumAvro{
		values: newAvroCache(registry, "value", parser, root), keys: newAvroCache(registry, "key", parser, root),
		decoders: map[avroTarget]*Avro{},
	}, nil
}

func (d *debeziumAvro) openEvent(ctx context.Context, message string) (event changeEvent, _ error) {
	root, datum, err := d.values.unframe(ctx, message)
	if err != nil {
		return event, err
	}
	reader := &d.envelope
	reader.start(datum)
	root = reader.branch(root)
	if !root.isRecord() {
		return event, errors.New("it holds no record")
	}
	for i, field := range root.children {
		field = reader.branch(field)
		var part eventPart
		if field.isRecord() {
			part = eventPart{text: reader.rest, avro: field}
		}
		switch name := root.names[i]; {
		case name == "op" && field.kind == avroString:
			event.op = reader.text()
			continue
		case name == "before":
			event.before = part
		case name == "after":
			event.after = part
		case name == "source":
			event.source = part
		}
		reader.skip(field, 0)
	}
	_, err = reader.finish()
	return event, err
}

func (d *debeziumAvro) openKey(ctx context.Context, key string) (eventPart, error) {
	root, datum, err := d.keys.unframe(ctx, key)
	return eventPart{text: datum, avro: root}, err
}

func (d *debeziumAvro) decode(part *eventPart, record *Record) error {
	target := avroTarget{part.avro, record}
	decoder := d.decoders[target]
	if decoder == nil {
		decoder = NewAvro(record, &AvroSchema{part.avro})
		d.decoders[target] = decoder
	}
	_, err := decoder.Decode(part.text)
	return err
}

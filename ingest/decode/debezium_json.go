package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// debeziumJSON reads change events that Kafka Connect's JSON converter has written, with or without their schemas.
type debeziumJSON struct {
	envelope         Record
	outer, inner     *JSON // into envelope: the message, and the payload beside a schema
	row, source      *JSON
	converter        connectConverter
	fromColumns      []connectType            // by slot, for a message without a schema
	schemas          map[string][]connectType // by the text of a schema
	singleKeyMessage []byte
}

// The slots of the envelope.
const (
	envelopeSchema = iota
	envelopePayload
	envelopeOp
	envelopeBefore
	envelopeAfter
	envelopeSource
)

// maxConnectSchemas limits what a topic of ever-changing schemas can make a decoder remember.
const maxConnectSchemas = 64

func newDebeziumJSON(row, source *Record, schema *config.Schema, properties map[string]string) (_ *debeziumJSON, err error) {
	d := &debeziumJSON{
		row: NewJSON(row, ""), source: NewJSON(source, ""), converter: connectConverter{record: row}, schemas: map[string][]connectType{},
	}
	for name := range strings.FieldsSeq("schema payload op before after source") {
		d.envelope.Want(name)
	}
	d.outer, d.inner = NewJSON(&d.envelope, ""), NewJSON(&d.envelope, "")
	d.fromColumns, err = typesFromColumns(row, schema, properties)
	return d, err
}

// unwrap reads a message into the envelope, and returns its payload with the types of the row's fields.
func (d *debeziumJSON) unwrap(message string) (payload string, types []connectType, err error) {
	d.envelope.Reset()
	if err := d.outer.Decode(message); err != nil {
		return "", nil, err
	}
	schema, inner := &d.envelope.Values[envelopeSchema], &d.envelope.Values[envelopePayload]
	switch {
	case !inner.IsObject():
		return message, d.fromColumns, nil
	case !schema.IsObject():
		return inner.Text, d.fromColumns, nil
	}
	types, err = d.typesOf(schema.Text)
	return inner.Text, types, err
}

func (d *debeziumJSON) typesOf(text string) ([]connectType, error) {
	if types, known := d.schemas[text]; known {
		return types, nil
	}
	var schema connectSchema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("its schema is not one of Kafka Connect's: %w", err)
	}
	// An event's schema describes the row under before and after alike. A key's schema describes it directly.
	isRow := func(field connectSchema) bool {
		return field.Type == "struct" && (field.Field == "after" || field.Field == "before")
	}
	if i := slices.IndexFunc(schema.Fields, isRow); i >= 0 {
		schema = schema.Fields[i]
	}
	types, err := schema.types(d.converter.record)
	if err != nil {
		return nil, err
	}
	if len(d.schemas) == maxConnectSchemas {
		clear(d.schemas)
	}
	d.schemas[strings.Clone(text)] = types
	return types, nil
}

var errDocumentEvents = fmt.Errorf("%w: its field after is text, as from MongoDB, but the decoder reads rows of relational databases",
	ErrUnavailable)

func (d *debeziumJSON) openEvent(message string) (event changeEvent, _ error) {
	payload, types, err := d.unwrap(message)
	if err == nil && len(payload) < len(message) {
		err = d.inner.Decode(payload)
	}
	values := d.envelope.Values
	switch {
	case err != nil:
		return event, err
	case values[envelopeOp].Kind != Text:
		return event, nil
	case values[envelopeAfter].Kind == Text && strings.HasPrefix(values[envelopeAfter].Text, "{"):
		return event, errDocumentEvents
	}
	part := func(slot int) eventPart {
		if !values[slot].IsObject() {
			return eventPart{}
		}
		return eventPart{text: values[slot].Text, types: types}
	}
	return changeEvent{values[envelopeOp].Text, part(envelopeBefore), part(envelopeAfter), part(envelopeSource)}, nil
}

// openKey reads a struct, or the bare value to which a connector may have reduced a key of one column.
func (d *debeziumJSON) openKey(key string, keySlot int) (eventPart, error) {
	if at(key, SkipSpace(key, 0)) == '{' {
		payload, types, err := d.unwrap(key)
		return eventPart{text: payload, types: types}, err
	}
	if keySlot == Unwanted || !utf8.ValidString(key) {
		return eventPart{}, errors.New("it is neither a JSON object nor Avro from a known registry")
	}
	object := AppendKey(append(d.singleKeyMessage[:0], '{'), d.converter.record.Field(keySlot))
	if IsJSON(key) {
		object = append(object, key...)
	} else {
		object = jsonstring.Append(object, key)
	}
	d.singleKeyMessage = append(object, '}')
	return eventPart{text: vector.UnsafeText(d.singleKeyMessage), types: d.fromColumns}, nil
}

func (d *debeziumJSON) decodeRow(part *eventPart) error {
	if err := d.row.Decode(part.text); err != nil {
		return err
	}
	record := d.converter.record
	for slot := range part.types {
		err := d.converter.convert(&record.Values[slot], &part.types[slot])
		if doubt, ok := errors.AsType[*typeInDoubt](err); ok {
			return fmt.Errorf("%w: field %s: %s: set decoder.prop.type.%[2]s to %[4]s, or have the connector send schemas",
				ErrUnavailable, record.Names[slot], doubt.problem, doubt.choices)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", record.Names[slot], err)
		}
	}
	return nil
}

package decode

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Kafka Connect's schemas give a meaning to a number or to bytes by these names, in JSON and Avro alike.
const (
	connectDecimalName  = "org.apache.kafka.connect.data.Decimal"
	variableDecimalName = "io.debezium.data.VariableScaleDecimal"
)

var connectTimes = map[string]timefmt.Unit{
	"io.debezium.time.Date": timefmt.Days, "org.apache.kafka.connect.data.Date": timefmt.Days,
	"io.debezium.time.Timestamp": timefmt.Milliseconds, "org.apache.kafka.connect.data.Timestamp": timefmt.Milliseconds,
	"io.debezium.time.MicroTimestamp": timefmt.Microseconds, "io.debezium.time.NanoTimestamp": timefmt.Nanoseconds,
}

// connectType says what a JSON value stands for, or each element if it is an array.
type connectType struct {
	kind  connectKind
	unit  timefmt.Unit // of a time; for likelyTime, that of the column
	scale int          // of a decimal
}

type connectKind uint8

const (
	connectPlain connectKind = iota
	connectBytes
	connectTime
	connectDecimal

	// Without a schema, the column is all there is to go by.
	likelyTime
	likelyDecimal // of the column's scale
	likelyNumber  // of no known scale
)

// connectSchema is the schema that the JSON converter sends beside a payload.
type connectSchema struct {
	Type, Name, Field string
	Parameters        map[string]any
	Fields            []connectSchema
	Items             *connectSchema
}

// types returns the type of each slot that a field of the struct fills.
func (s *connectSchema) types(record *Record) (_ []connectType, err error) {
	names := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		names[i] = field.Field
	}
	slots, _ := record.Slots(names)
	types := make([]connectType, len(record.Names))
	for i, slot := range slots {
		if slot == Unwanted {
			continue
		}
		if types[slot], err = s.Fields[i].valueType(); err != nil {
			return nil, err
		}
	}
	return types, nil
}

func (s *connectSchema) valueType() (connectType, error) {
	unit, isTime := connectTimes[s.Name]
	switch {
	case isTime:
		return connectType{kind: connectTime, unit: unit}, nil
	case s.Name == connectDecimalName:
		scale, err := strconv.Atoi(fmt.Sprint(s.Parameters["scale"]))
		if err != nil {
			return connectType{}, fmt.Errorf("%w: the schema of the decimal %s has no scale", ErrUnavailable, s.Field)
		}
		return connectType{kind: connectDecimal, scale: scale}, nil
	case s.Name == variableDecimalName:
		return connectType{kind: connectDecimal}, nil
	case s.Type == "bytes":
		return connectType{kind: connectBytes}, nil
	case s.Items != nil:
		return s.Items.valueType()
	}
	return connectType{}, nil
}

// applyConnectName gives an Avro type the meaning of its name in Kafka Connect.
func (t *avroType) applyConnectName(node map[string]any) {
	name, _ := node["connect.name"].(string)
	unit, isTime := connectTimes[name]
	parameters, _ := node["connect.parameters"].(map[string]any)
	scale, badScale := strconv.Atoi(fmt.Sprint(parameters["scale"]))
	switch {
	case isTime && t.kind == avroLong:
		t.kind, t.unit = avroInstant, unit
	case name == connectDecimalName && t.kind == avroBytes && badScale == nil:
		t.kind, t.scale = avroDecimal, scale
	case name == variableDecimalName && t.isRecord() && slices.Equal(t.names, []string{"scale", "value"}):
		t.kind = avroVariableDecimal
	}
}

// typesFromColumns returns the type of each slot in messages without a schema: what the config says, or else what its
// column suggests.
func typesFromColumns(record *Record, schema *config.Schema, properties map[string]string) ([]connectType, error) {
	types := make([]connectType, len(record.Names))
	for slot, name := range record.Names {
		if field := schema.Field(name); field != nil {
			types[slot] = typeFromColumn(field)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		name, isType := strings.CutPrefix(key, "type.")
		if !isType {
			continue
		}
		slot := slices.Index(record.Fields(), name)
		if slot < 0 {
			return nil, fmt.Errorf("decoder.prop.%s names no field that the table reads", key)
		}
		var err error
		if types[slot], err = parseConnectType(properties[key]); err != nil {
			return nil, fmt.Errorf("decoder.prop.%s: %w", key, err)
		}
	}
	return types, nil
}

func typeFromColumn(field *config.Field) connectType {
	switch {
	case field.Type == format.Bytes:
		return connectType{kind: connectBytes}
	case field.Type == format.Date:
		return connectType{kind: likelyTime, unit: timefmt.Days}
	case field.Type == format.Timestamp:
		return connectType{kind: likelyTime, unit: timefmt.Milliseconds}
	case field.Type == format.TimestampMicros:
		return connectType{kind: likelyTime, unit: timefmt.Microseconds}
	case field.Role == format.DateTime && field.Time.Pattern == nil:
		return connectType{kind: likelyTime, unit: field.Time.Step.Unit}
	case field.Type.IsDecimal():
		return connectType{kind: likelyDecimal, scale: field.Type.Scale()}
	case field.Type.Numeric():
		return connectType{kind: likelyNumber}
	}
	return connectType{}
}

func parseConnectType(text string) (connectType, error) {
	name := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	units := map[string]timefmt.Unit{
		"days": timefmt.Days, "seconds": timefmt.Seconds, "milliseconds": timefmt.Milliseconds,
		"microseconds": timefmt.Microseconds, "nanoseconds": timefmt.Nanoseconds,
	}
	unit, isTime := units[name]
	var scale int
	_, noDecimal := fmt.Sscanf(name+"\n", "decimal(%d)\n", &scale)
	switch {
	case isTime:
		return connectType{kind: connectTime, unit: unit}, nil
	case noDecimal == nil:
		return connectType{kind: connectDecimal, scale: scale}, nil
	case name == "bytes":
		return connectType{kind: connectBytes}, nil
	case name == "plain":
		return connectType{}, nil
	}
	return connectType{}, fmt.Errorf("%q is not decimal(SCALE), days, seconds, milliseconds, microseconds, nanoseconds, bytes or plain", text)
}

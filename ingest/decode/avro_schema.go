package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/timefmt"
)

// AvroSchema is a writer's schema: a record, or a union with records among its branches. Goroutines may share it.
type AvroSchema struct{ root *avroType }

type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroLong
	avroInstant
	avroFloat
	avroDouble
	avroString
	avroBytes
	avroDecimal
	avroBigDecimal
	avroVariableDecimal // Debezium's record of a scale and an unscaled value
	avroUUID
	avroEnum
	avroUnion
	avroArray
	avroMap
	avroRecord
)

var avroKinds = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroLong, "long": avroLong, "float": avroFloat, "double": avroDouble,
	"string": avroString, "bytes": avroBytes, "fixed": avroBytes, "enum": avroEnum,
	"array": avroArray, "map": avroMap, "record": avroRecord, "error": avroRecord,
}

var avroTimestamps = map[string]timefmt.Unit{
	"timestamp-millis": timefmt.Milliseconds, "timestamp-micros": timefmt.Microseconds, "timestamp-nanos": timefmt.Nanoseconds,
}

// avroType is a schema reduced to what reading needs.
type avroType struct {
	kind             avroKind
	fixed            bool // bytes have no length before them, but size
	size             int
	precision, scale int
	unit             timefmt.Unit
	origin           Origin
	names            []string    // an enum's symbols or a record's fields
	aliases          [][]string  // by field
	children         []*avroType // a record's fields, a union's branches, or the one type of an array's or a map's elements
}

// avroParser reads only what decides how bytes are decoded. Avro's libraries also check defaults, names and
// annotations, and so refuse schemas that registries accept and that producers write with.
type avroParser struct {
	ignoreTimes   bool // dates and timestamps are plain numbers
	ignoreLogical bool // so is every other logical type
	connectTypes  bool // the names that Kafka Connect gives to types count as logical types

	named map[string]*avroType
}

// ParseAvroSchema reads a schema in JSON.
func ParseAvroSchema(text string) (*AvroSchema, error) { return avroParser{}.parse(text) }

// parse reads the last of the schemas, which may use the types that the others define.
func (p avroParser) parse(texts ...string) (*AvroSchema, error) {
	p.named = map[string]*avroType{}
	var root *avroType
	for _, text := range texts {
		var node any
		err := json.Unmarshal([]byte(text), &node)
		if err == nil {
			root, err = p.compile(node, "")
		}
		if err != nil {
			return nil, fmt.Errorf("not an Avro schema: %w", err)
		}
	}
	if !root.isRecord() && (root.kind != avroUnion || !slices.ContainsFunc(root.children, (*avroType).isRecord)) {
		return nil, errors.New("the Avro schema is not that of a record, or of a union of records")
	}
	return &AvroSchema{root}, nil
}

func (t *avroType) isRecord() bool { return t.kind == avroRecord }

func (p avroParser) compile(node any, namespace string) (*avroType, error) {
	switch node := node.(type) {
	case string:
		return p.compileObject(map[string]any{"type": node}, namespace)
	case map[string]any:
		return p.compileObject(node, namespace)
	case []any:
		union := &avroType{kind: avroUnion}
		err := p.addChildren(union, namespace, node...)
		if slices.ContainsFunc(union.children, func(branch *avroType) bool { return branch.kind == avroUnion }) {
			return nil, errors.New("a union holds another union")
		}
		return union, err
	default:
		return nil, errors.New("a type is missing, or is neither a name, an object nor a union")
	}
}

func (p avroParser) addChildren(t *avroType, namespace string, nodes ...any) error {
	for _, node := range nodes {
		child, err := p.compile(node, namespace)
		if err != nil {
			return err
		}
		t.children = append(t.children, child)
	}
	return nil
}

func (p avroParser) compileObject(node map[string]any, namespace string) (*avroType, error) {
	name, isName := node["type"].(string)
	if !isName {
		return p.compile(node["type"], namespace)
	}
	kind, builtIn := avroKinds[name]
	if !builtIn {
		return p.lookUp(name, namespace)
	}
	t := &avroType{kind: kind, fixed: name == "fixed"}
	if kind == avroRecord || kind == avroEnum || t.fixed {
		namespace = p.define(t, node, namespace)
	}
	switch {
	case t.fixed:
		size, ok := wholeAttribute(node["size"])
		if !ok {
			return nil, errors.New("a fixed type has no valid size")
		}
		t.size = size
	case kind == avroEnum:
		t.names = textsOf(node["symbols"])
	case kind == avroArray:
		return t, p.addChildren(t, namespace, node["items"])
	case kind == avroMap:
		return t, p.addChildren(t, namespace, node["values"])
	case kind == avroRecord:
		if err := p.addFields(t, node, namespace); err != nil {
			return nil, err
		}
	}
	p.applyLogicalType(t, node)
	if p.connectTypes {
		t.applyConnectName(node)
	}
	return t, nil
}

func (p avroParser) lookUp(name, namespace string) (*avroType, error) {
	for _, candidate := range []string{qualified(namespace, name), name} {
		if t := p.named[candidate]; t != nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("it uses the unknown type %q", name)
}

// define registers a named type, and returns the namespace of the types within it.
func (p avroParser) define(t *avroType, node map[string]any, namespace string) string {
	if own, ok := node["namespace"].(string); ok {
		namespace = own
	}
	name, _ := node["name"].(string)
	name = qualified(namespace, name)
	p.named[name] = t
	return name[:max(0, strings.LastIndexByte(name, '.'))]
}

func qualified(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p avroParser) addFields(t *avroType, node map[string]any, namespace string) error {
	fields, ok := node["fields"].([]any)
	if !ok {
		return errors.New("a record has no list of fields")
	}
	for _, member := range fields {
		field, _ := member.(map[string]any)
		name, ok := field["name"].(string)
		if !ok {
			return errors.New("a field has no name")
		}
		t.names, t.aliases = append(t.names, name), append(t.aliases, textsOf(field["aliases"]))
		if err := p.addChildren(t, namespace, field["type"]); err != nil {
			return fmt.Errorf("field %s: %w", name, err)
		}
	}
	return nil
}

func textsOf(attribute any) (texts []string) {
	list, _ := attribute.([]any)
	for _, member := range list {
		texts = append(texts, fmt.Sprint(member))
	}
	return texts
}

func wholeAttribute(attribute any) (int, bool) {
	n, ok := attribute.(float64)
	return int(n), ok && n >= 0 && n <= math.MaxInt32 && n == math.Trunc(n)
}

// applyLogicalType ignores one that is unknown, invalid or on the wrong type, as the specification asks.
func (p avroParser) applyLogicalType(t *avroType, node map[string]any) {
	name, _ := node["logicalType"].(string)
	unit, isTimestamp := avroTimestamps[strings.TrimPrefix(name, "local-")]
	switch {
	case p.ignoreLogical || p.ignoreTimes && t.kind == avroLong:
	case isTimestamp && node["type"] == "long":
		t.kind, t.unit = avroInstant, unit
	case name == "date" && node["type"] == "int":
		t.kind, t.unit = avroInstant, timefmt.Days
	case name == "time-millis" && node["type"] == "int":
		t.origin, t.unit = Clock, timefmt.Milliseconds
	case name == "time-micros" && node["type"] == "long":
		t.origin, t.unit = Clock, timefmt.Microseconds
	case name == "decimal" && t.kind == avroBytes:
		t.applyDecimal(node)
	case name == "big-decimal" && node["type"] == "bytes":
		t.kind = avroBigDecimal
	case name == "uuid" && t.fixed && t.size == UUIDSize:
		t.kind = avroUUID
	}
}

func (t *avroType) applyDecimal(node map[string]any) {
	precision, hasPrecision := wholeAttribute(node["precision"])
	scale, hasScale := wholeAttribute(node["scale"])
	fits := !t.fixed || float64(precision) <= float64(8*t.size-1)*math.Log10(2)
	if hasPrecision && precision > 0 && (hasScale || node["scale"] == nil) && scale <= precision && fits {
		t.kind, t.precision, t.scale = avroDecimal, precision, scale
	}
}

package decode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/gamaydb/gamay/internal/timefmt"
)

// AvroSchema is a writer's schema for records. Goroutines may share it.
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
	avroUUID
	avroEnum
	avroUnion
	avroArray
	avroMap
	avroRecord
)

var avroKinds = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroLong, "long": avroLong, "float": avroFloat, "double": avroDouble,
	"string": avroString, "bytes": avroBytes, "fixed": avroBytes, "enum": avroEnum, "union": avroUnion,
	"array": avroArray, "map": avroMap, "record": avroRecord, "error": avroRecord,
}

var avroInstants = map[string]timefmt.Unit{
	"date": timefmt.Days, "timestamp-millis": timefmt.Milliseconds,
	"timestamp-micros": timefmt.Microseconds, "timestamp-nanos": timefmt.Nanoseconds,
}

// avroType is a schema reduced to what reading needs.
type avroType struct {
	kind     avroKind
	fixed    bool // bytes have no length before them, but size
	size     int
	scale    int
	unit     timefmt.Unit
	names    []string    // an enum's symbols or a record's fields
	aliases  [][]string  // by field
	children []*avroType // a record's fields, a union's branches, or the one type of an array's or a map's elements
}

// ParseAvroSchema reads a schema in JSON. It may use the types that the schemas in references define.
func ParseAvroSchema(text string, references ...string) (*AvroSchema, error) {
	var cache avro.SchemaCache
	var root *avroType
	named := map[string]*avroType{}
	for _, text := range append(references, text) {
		schema, err := cache.Parse(text, avro.WithLaxNames(nil))
		if err != nil {
			return nil, fmt.Errorf("not an Avro schema: %w", err)
		}
		if root, err = compileAvro(schema.Root(), "", named); err != nil {
			return nil, err
		}
	}
	if root.kind != avroRecord {
		return nil, errors.New("the Avro schema is not that of a record")
	}
	return &AvroSchema{root}, nil
}

func qualified(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func compileAvro(node *avro.SchemaNode, namespace string, named map[string]*avroType) (*avroType, error) {
	kind, builtIn := avroKinds[node.Type]
	if !builtIn {
		for _, name := range []string{qualified(namespace, node.Type), node.Type} {
			if t := named[name]; t != nil {
				return t, nil
			}
		}
		return nil, fmt.Errorf("the Avro schema uses the unknown type %q", node.Type)
	}
	t := &avroType{kind: kind, fixed: node.Type == "fixed", size: node.Size, scale: node.Scale}
	t.applyLogicalType(node.LogicalType)
	if kind == avroRecord || kind == avroEnum || t.fixed {
		name := qualified(node.Namespace, node.Name)
		named[name], namespace = t, name[:max(0, strings.LastIndexByte(name, '.'))]
	}

	var children []*avro.SchemaNode
	switch kind {
	case avroEnum:
		t.names = node.Symbols
	case avroArray:
		children = append(children, node.Items)
	case avroMap:
		children = append(children, node.Values)
	case avroUnion:
		for i := range node.Branches {
			children = append(children, &node.Branches[i])
		}
	case avroRecord:
		for i, field := range node.Fields {
			t.names, t.aliases = append(t.names, field.Name), append(t.aliases, field.Aliases)
			children = append(children, &node.Fields[i].Type)
		}
	}
	for _, node := range children {
		child, err := compileAvro(node, namespace, named)
		if err != nil {
			return nil, err
		}
		t.children = append(t.children, child)
	}
	return t, nil
}

// applyLogicalType ignores one that is unknown or on the wrong type, as the specification asks.
func (t *avroType) applyLogicalType(name string) {
	unit, isInstant := avroInstants[strings.TrimPrefix(name, "local-")]
	switch {
	case isInstant && t.kind == avroLong:
		t.kind, t.unit = avroInstant, unit
	case name == "decimal" && t.kind == avroBytes:
		t.kind = avroDecimal
	case name == "uuid" && t.fixed && t.size == UUIDSize:
		t.kind = avroUUID
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// rowGroupBytes bounds the rows that wait in memory, counted by their text.
const rowGroupBytes = 32 << 20

type parquetPrinter struct {
	writer  *parquet.GenericWriter[any]
	columns []format.Field
	rows    [1]parquet.Row
	bytes   int
}

// orderedGroup keeps its fields in order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

func newParquetPrinter(out io.Writer, columns []format.Field) *parquetPrinter {
	root := orderedGroup{Group: parquet.Group{}}
	for i, name := range output.DistinctNames(columns) {
		node := parquet.Optional(parquetLeaf(columns[i].Type))
		if columns[i].Multi {
			node = parquet.Optional(parquet.List(node))
		}
		root.Group[name] = node
		root.fields = append(root.fields, parquet.Group{name: node}.Fields()...)
	}
	writer := parquet.NewGenericWriter[any](out, parquet.NewSchema("gamay", root), parquet.Compression(&parquet.Zstd))
	return &parquetPrinter{writer: writer, columns: columns}
}

var parquetLeaves = map[format.Type]parquet.Node{
	format.Int: parquet.Int(32), format.Long: parquet.Int(64), format.Boolean: parquet.Leaf(parquet.BooleanType),
	format.Float: parquet.Leaf(parquet.FloatType), format.Double: parquet.Leaf(parquet.DoubleType),
	format.Date: parquet.Date(), format.Timestamp: parquet.Timestamp(parquet.Millisecond), format.TimestampMicros: parquet.Timestamp(parquet.Microsecond),
	format.String: parquet.String(), format.JSON: parquet.JSON(), format.Bytes: parquet.Leaf(parquet.ByteArrayType),
	format.BigDecimal: parquet.String(), // since it has no one scale
}

func parquetLeaf(t format.Type) parquet.Node {
	switch {
	case !t.IsDecimal():
		return parquetLeaves[t]
	case fits32Bits(t):
		return parquet.Decimal(t.Scale(), t.Precision(), parquet.Int32Type)
	}
	return parquet.Decimal(t.Scale(), t.Precision(), parquet.Int64Type)
}

func fits32Bits(t format.Type) bool {
	return t == format.Int || t == format.Date || t.IsDecimal() && t.Precision() <= 9
}

func (p *parquetPrinter) row(cells []cell) error {
	p.rows[0] = p.rows[0][:0]
	for i, c := range cells {
		if err := p.addCell(i, c); err != nil {
			return fmt.Errorf("column %s cannot be written as Parquet: %w", harmless(p.columns[i].Name), err)
		}
		p.bytes += len(c) + 8
	}
	if _, err := p.writer.WriteRows(p.rows[:]); err != nil || p.bytes < rowGroupBytes {
		return err
	}
	p.bytes = 0
	return p.writer.Flush()
}

// addCell adds values with their levels. A column is defined at level 1, an element of a list at 2, and its value at 3.
func (p *parquetPrinter) addCell(column int, c cell) error {
	if !p.columns[column].Multi || c.isNull() {
		return p.addValue(column, c, 0, 1)
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(c, &elements); err != nil {
		return err
	}
	if len(elements) == 0 {
		p.rows[0] = append(p.rows[0], parquet.NullValue().Level(0, 1, column))
	}
	for i, element := range elements {
		if err := p.addValue(column, cell(element), min(i, 1), 3); err != nil {
			return err
		}
	}
	return nil
}

func (p *parquetPrinter) addValue(column int, c cell, repetition, definition int) error {
	if c.isNull() {
		p.rows[0] = append(p.rows[0], parquet.NullValue().Level(repetition, definition-1, column))
		return nil
	}
	value, err := parquetValue(c.text(), p.columns[column].Type)
	p.rows[0] = append(p.rows[0], value.Level(repetition, definition, column))
	return err
}

func parquetValue(text string, t format.Type) (parquet.Value, error) {
	if t == format.BigDecimal {
		t = format.String
	}
	v, err := expr.ParseText(text, t)
	switch {
	case t.Kind() == format.KindText:
		return parquet.ByteArrayValue(vector.UnsafeBytes(v.Text)), err
	case t == format.Boolean:
		return parquet.BooleanValue(v.Int != 0), err
	case t == format.Float:
		return parquet.FloatValue(float32(v.Float)), err
	case t == format.Double:
		return parquet.DoubleValue(v.Float), err
	case fits32Bits(t):
		return parquet.Int32Value(int32(v.Int)), err
	}
	return parquet.Int64Value(v.Int), err
}

// end leaves out the footer after a failure, and no reader opens a file without one.
func (p *parquetPrinter) end(failure error) error {
	if failure != nil {
		return nil
	}
	return p.writer.Close()
}

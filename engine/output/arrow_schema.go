package output

import (
	"encoding/binary"
	"slices"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
)

// Arrow's IPC stream is a run of messages, each a FlatBuffer and a body. The numbers here are those of the unions, enums
// and table slots in its Message.fbs and Schema.fbs.
const (
	arrowVersion5 = 4

	schemaMessage = 1
	batchMessage  = 3

	arrowInt       = 2
	arrowFloat     = 3
	arrowBinary    = 4
	arrowUTF8      = 5
	arrowBool      = 6
	arrowDecimal   = 7
	arrowDate      = 8
	arrowTimestamp = 10
	arrowList      = 12
	arrowDuration  = 18

	singlePrecision, doublePrecision = 1, 2
	dayUnit                          = 0
	milliUnit, microUnit             = 1, 2

	// noDefault has a builder store a value whatever the schema's default is.
	noDefault = -1
)

// appendArrowPrefix starts a message whose FlatBuffer is so long. A length of 0 ends the stream.
func appendArrowPrefix(dst []byte, length int) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, 0xff, 0xff, 0xff, 0xff), uint32(length))
}

func padding(length int) []byte { return make([]byte, -length&7) }

func appendArrowMessage(dst []byte, b *flatbuffers.Builder, kind byte, header flatbuffers.UOffsetT, body []byte) []byte {
	b.StartObject(4)
	b.PrependInt16Slot(0, arrowVersion5, noDefault)
	b.PrependByteSlot(1, kind, 0)
	b.PrependUOffsetTSlot(2, header, 0)
	b.PrependInt64Slot(3, int64(len(body)), noDefault)
	b.Finish(b.EndObject())
	message := b.FinishedBytes()
	pad := padding(len(message))
	return append(append(append(appendArrowPrefix(dst, len(message)+len(pad)), message...), pad...), body...)
}

func (e *Encoder) appendArrowSchema(dst []byte) []byte {
	b := flatbuffers.NewBuilder(1024)
	var fields []flatbuffers.UOffsetT
	for _, column := range e.table.Columns {
		fields = append(fields, e.arrowField(b, column))
	}
	list := tableList(b, fields)
	b.StartObject(2)
	b.PrependUOffsetTSlot(1, list, 0)
	return appendArrowMessage(dst, b, schemaMessage, b.EndObject(), nil)
}

func tableList(b *flatbuffers.Builder, tables []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	b.StartVector(flatbuffers.SizeUOffsetT, len(tables), flatbuffers.SizeUOffsetT)
	for _, table := range slices.Backward(tables) {
		b.PrependUOffsetT(table)
	}
	return b.EndVector(len(tables))
}

func (e *Encoder) arrowField(b *flatbuffers.Builder, column format.Field) flatbuffers.UOffsetT {
	var children []flatbuffers.UOffsetT
	if column.Multi {
		children = append(children, e.arrowField(b, format.Field{Name: "item", Type: column.Type, TimeFormat: column.TimeFormat}))
	}
	name, list := b.CreateString(validUTF8(column.Name)), tableList(b, children)
	kind := e.startArrowType(b, column)
	details := b.EndObject()
	b.StartObject(6)
	b.PrependUOffsetTSlot(0, name, 0)
	b.PrependBoolSlot(1, true, false) // nullable
	b.PrependByteSlot(2, kind, 0)
	b.PrependUOffsetTSlot(3, details, 0)
	b.PrependUOffsetTSlot(5, list, 0)
	return b.EndObject()
}

// startArrowType opens the table that describes a column's type, and returns which it is.
func (e *Encoder) startArrowType(b *flatbuffers.Builder, column format.Field) (kind byte) {
	t := column.Type
	var zone flatbuffers.UOffsetT
	if expr.IsInstant(t, column.TimeFormat) {
		zone = b.CreateString(e.arrowZone())
	}
	b.StartObject(2)
	variant := func(kind byte, n int16) byte {
		b.PrependInt16Slot(0, n, noDefault)
		return kind
	}
	switch {
	case column.Multi:
		return arrowList
	case t == format.Int || t == format.Long:
		b.PrependInt32Slot(0, int32(8*arrowWidth(t)), noDefault)
		b.PrependBoolSlot(1, true, false) // signed
		return arrowInt
	case t.IsDecimal():
		b.PrependInt32Slot(0, int32(decimalDigits(t)), noDefault)
		b.PrependInt32Slot(1, int32(t.Scale()), noDefault)
		return arrowDecimal
	case t == format.Float:
		return variant(arrowFloat, singlePrecision)
	case t == format.Double:
		return variant(arrowFloat, doublePrecision)
	case t == format.Date:
		return variant(arrowDate, dayUnit)
	case t == format.Timestamp:
		b.PrependUOffsetTSlot(1, zone, 0)
		return variant(arrowTimestamp, milliUnit)
	case t == format.TimestampMicros:
		b.PrependUOffsetTSlot(1, zone, 0)
		return variant(arrowTimestamp, microUnit)
	case t == format.Interval:
		return variant(arrowDuration, microUnit)
	case t == format.Boolean:
		return arrowBool
	case t == format.Bytes:
		return arrowBinary
	}
	return arrowUTF8 // A BIG_DECIMAL is text, since it has no one scale.
}

// arrowZone names the query's zone if that is one of the tz database, which is all that every reader knows.
func (e *Encoder) arrowZone() string {
	if zone := e.table.Zone; zone != nil && strings.Contains(zone.String(), "/") {
		return zone.String()
	}
	return "UTC"
}

// decimalDigits returns the precision that holds every value of a DECIMAL. One of the greatest precision that a query
// has computed may use all 64 bits.
func decimalDigits(t format.Type) int {
	if t.Precision() == format.MaxPrecision {
		return format.MaxPrecision + 1
	}
	return t.Precision()
}

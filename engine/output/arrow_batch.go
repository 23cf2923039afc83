package output

import (
	"encoding/binary"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// arrowBatchBytes is about the most that the values of a record batch take.
const arrowBatchBytes = 1 << 20

// arrowBatch is a record batch in the making.
type arrowBatch struct {
	body    []byte
	nodes   [][2]int // the length and the nulls of each array
	buffers [][2]int // the offset and the length of each in body
}

func appendArrowBatch(dst []byte, rows vector.Batch, from int) (_ []byte, next int) {
	size := 0
	for next = from; next < rows.Len() && size < arrowBatchBytes; next++ {
		size += rowBytes(rows, next)
	}
	batch := arrowBatch{body: make([]byte, 0, size+size/8)}
	for _, v := range rows.Slice(from, next) {
		batch.addArray(v)
	}
	b := flatbuffers.NewBuilder(256 + 64*len(rows))
	nodes, buffers := pairList(b, batch.nodes), pairList(b, batch.buffers)
	b.StartObject(3)
	b.PrependInt64Slot(0, int64(next-from), noDefault)
	b.PrependUOffsetTSlot(1, nodes, 0)
	b.PrependUOffsetTSlot(2, buffers, 0)
	return appendArrowMessage(dst, b, batchMessage, b.EndObject(), batch.body), next
}

func rowBytes(rows vector.Batch, row int) (size int) {
	for _, v := range rows {
		from, to := v.Span(row)
		size += 8 * (to - from)
		if v.Type.Kind() == format.KindText {
			for _, text := range v.Texts[from:to] {
				size += len(text)
			}
		}
	}
	return size
}

func pairList(b *flatbuffers.Builder, pairs [][2]int) flatbuffers.UOffsetT {
	b.StartVector(2*flatbuffers.SizeInt64, len(pairs), flatbuffers.SizeInt64)
	for _, pair := range slices.Backward(pairs) {
		b.PrependInt64(int64(pair[1]))
		b.PrependInt64(int64(pair[0]))
	}
	return b.EndVector(len(pairs))
}

// endBuffer records that a buffer runs from where the last one ended to the end of body.
func (a *arrowBatch) endBuffer() {
	start := 0
	if last := len(a.buffers) - 1; last >= 0 {
		start = (a.buffers[last][0] + a.buffers[last][1] + 7) &^ 7
	}
	a.buffers = append(a.buffers, [2]int{start, len(a.body) - start})
	a.body = append(a.body, padding(len(a.body))...)
}

// addBits adds a bitmap, and returns how many of its bits are clear.
func (a *arrowBatch) addBits(n int, isSet func(i int) bool) (unset int) {
	start := len(a.body)
	a.body = append(a.body, make([]byte, (n+7)/8)...)
	for i := range n {
		if isSet(i) {
			a.body[start+i/8] |= 1 << (i % 8)
		} else {
			unset++
		}
	}
	a.endBuffer()
	return unset
}

func (a *arrowBatch) addOffsets(ends []uint32) {
	a.body = binary.LittleEndian.AppendUint32(a.body, 0)
	for _, end := range ends {
		a.body = binary.LittleEndian.AppendUint32(a.body, end)
	}
	a.endBuffer()
}

func (a *arrowBatch) addArray(v *vector.Vector) {
	nulls := a.addBits(len(v.Nulls), func(row int) bool { return !v.Nulls[row] })
	a.nodes = append(a.nodes, [2]int{v.Len(), nulls})
	switch {
	case v.Multi:
		a.addOffsets(v.Ends)
		a.addArray(new(v.Flat()))
	case v.Type == format.Boolean:
		a.addBits(v.Len(), func(row int) bool { return v.Ints[row] != 0 })
	case v.Type.Kind() == format.KindText:
		a.addTexts(v)
	default:
		a.addNumbers(v)
	}
}

func (a *arrowBatch) addTexts(v *vector.Vector) {
	var data []byte
	ends := make([]uint32, v.Len())
	for row, text := range v.Texts {
		switch {
		case v.IsNull(row):
		case v.Type == format.Bytes:
			data = append(data, text...)
		case v.Type == format.BigDecimal:
			data = expr.AppendText(data, v.Value(row))
		default:
			data = append(data, validUTF8(text)...)
		}
		ends[row] = uint32(len(data))
	}
	a.addOffsets(ends)
	a.body = append(a.body, data...)
	a.endBuffer()
}

// arrowWidth returns the bytes of a value that is held as a whole number.
func arrowWidth(t format.Type) int {
	switch {
	case t == format.Int || t == format.Date:
		return 4
	case t.IsDecimal():
		return 16
	}
	return 8
}

func (a *arrowBatch) addNumbers(v *vector.Vector) {
	order, width := binary.LittleEndian, arrowWidth(v.Type)
	for _, f := range v.Floats {
		if v.Type == format.Float {
			a.body = order.AppendUint32(a.body, math.Float32bits(float32(f)))
		} else {
			a.body = order.AppendUint64(a.body, math.Float64bits(f))
		}
	}
	for _, n := range v.Ints {
		switch width {
		case 4:
			a.body = order.AppendUint32(a.body, uint32(n))
		case 8:
			a.body = order.AppendUint64(a.body, uint64(n))
		default:
			a.body = order.AppendUint64(order.AppendUint64(a.body, uint64(n)), uint64(n>>63))
		}
	}
	a.endBuffer()
}

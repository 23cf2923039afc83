package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// A frame is a batch whose types the reader knows. Its numbers have fixed widths, so that it costs little more than a
// copy. Each column is five arrays, each after its length: values or the lengths of texts, their bytes, ends, nulls
// and null elements.

// AppendFrame appends the rows of a batch.
func AppendFrame(dst []byte, rows vector.Batch) []byte {
	for _, v := range rows {
		var body []byte
		switch v.Type.Kind() {
		case format.KindInt:
			dst, body = appendArray(dst, len(v.Ints), 8)
			for i, n := range v.Ints {
				binary.LittleEndian.PutUint64(body[8*i:], uint64(n))
			}
		case format.KindFloat:
			dst, body = appendArray(dst, len(v.Floats), 8)
			for i, f := range v.Floats {
				binary.LittleEndian.PutUint64(body[8*i:], math.Float64bits(f))
			}
		default:
			dst = appendTexts(dst, v.Texts)
		}
		dst, body = appendArray(dst, len(v.Ends), 4)
		for i, end := range v.Ends {
			binary.LittleEndian.PutUint32(body[4*i:], end)
		}
		dst = appendFlags(appendFlags(dst, v.Nulls), v.NullElements)
	}
	return dst
}

// appendArray appends a length, and room for so many items, which it also returns.
func appendArray(dst []byte, n, width int) (all, body []byte) {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	all = slices.Grow(dst, n*width)[:len(dst)+n*width]
	return all, all[len(dst):]
}

func appendTexts(dst []byte, texts []string) []byte {
	dst, body := appendArray(dst, len(texts), 4)
	total := 0
	for i, text := range texts {
		binary.LittleEndian.PutUint32(body[4*i:], uint32(len(text)))
		total += len(text)
	}
	dst, body = appendArray(dst, total, 1)
	for _, text := range texts {
		body = body[copy(body, text):]
	}
	return dst
}

func appendFlags(dst []byte, flags []bool) []byte {
	dst, body := appendArray(dst, len(flags), 1)
	for i, flag := range flags {
		body[i] = 0
		if flag {
			body[i] = 1
		}
	}
	return dst
}

var errFrame = errors.New("a frame of rows is malformed")

// ReadFrame fills vectors that have their types. Their texts borrow data.
func ReadFrame(data []byte, rows vector.Batch) error {
	r := frameReader{data: data}
	for _, v := range rows {
		r.column(v)
		covered := 0
		if len(v.Ends) > 0 {
			covered = int(v.Ends[len(v.Ends)-1])
		}
		wholeLists := slices.IsSorted(v.Ends) && covered == v.Elements() && (len(v.NullElements) == 0 || len(v.NullElements) == covered)
		if r.short || v.Len() != rows[0].Len() || len(v.Nulls) > 0 && len(v.Nulls) != v.Len() ||
			v.Multi && !wholeLists || !v.Multi && len(v.Ends)+len(v.NullElements) > 0 {
			return errFrame
		}
	}
	if len(r.data) > 0 {
		return errFrame
	}
	return nil
}

type frameReader struct {
	data  []byte
	short bool
}

func (r *frameReader) array(width int) (n int, body []byte) {
	r.short = r.short || len(r.data) < 4 || uint64(binary.LittleEndian.Uint32(r.data)) > uint64((len(r.data)-4)/width)
	if r.short {
		return 0, nil
	}
	n = int(binary.LittleEndian.Uint32(r.data))
	body, r.data = r.data[4:4+n*width], r.data[4+n*width:]
	return n, body
}

func (r *frameReader) column(v *vector.Vector) {
	v.Reset(v.Type, v.Multi)
	switch v.Type.Kind() {
	case format.KindInt:
		n, body := r.array(8)
		v.Ints = vector.Sized(v.Ints, n)
		for i := range v.Ints {
			v.Ints[i] = int64(binary.LittleEndian.Uint64(body[8*i:]))
		}
	case format.KindFloat:
		n, body := r.array(8)
		v.Floats = vector.Sized(v.Floats, n)
		for i := range v.Floats {
			v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(body[8*i:]))
		}
	default:
		v.Texts = r.texts(v.Texts)
	}
	n, body := r.array(4)
	v.Ends = vector.Sized(v.Ends, n)
	for i := range v.Ends {
		v.Ends[i] = binary.LittleEndian.Uint32(body[4*i:])
	}
	v.Nulls, v.NullElements = r.flags(v.Nulls), r.flags(v.NullElements)
}

func (r *frameReader) texts(dst []string) []string {
	n, lengths := r.array(4)
	_, body := r.array(1)
	rest := vector.UnsafeText(body)
	dst = vector.Sized(dst, n)
	for i := range dst {
		length := binary.LittleEndian.Uint32(lengths[4*i:])
		if uint64(length) > uint64(len(rest)) {
			r.short = true
			return dst[:0]
		}
		dst[i], rest = rest[:length], rest[length:]
	}
	return dst
}

func (r *frameReader) flags(dst []bool) []bool {
	n, body := r.array(1)
	dst = vector.Sized(dst, n)
	for i := range dst {
		dst[i] = body[i] != 0
	}
	return dst
}

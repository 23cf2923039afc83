package kafka

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("the broker's reply is malformed")

// A decoder reads the protocol's primitives in place. Once the data runs out it returns zeros and err
// reports it, so a caller checks once, after a whole structure.
type decoder struct {
	data     []byte
	flexible bool // the newer encoding, with varint lengths and tagged fields
	failed   bool
}

func (d *decoder) err() error {
	if d.failed {
		return errMalformed
	}
	return nil
}

func (d *decoder) fail() { d.data, d.failed = nil, true }

// take returns the next n bytes, or nil for a negative n, which is how the protocol spells null.
func (d *decoder) take(n int64) []byte {
	if n < 0 {
		return nil
	}
	if n > int64(len(d.data)) {
		d.fail()
		return nil
	}
	taken := d.data[:n:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) fixed(size int64) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) int8() int8   { return int8(d.fixed(1)) }
func (d *decoder) int16() int16 { return int16(d.fixed(2)) }
func (d *decoder) int32() int32 { return int32(d.fixed(4)) }
func (d *decoder) int64() int64 { return int64(d.fixed(8)) }

func (d *decoder) uvarint() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) varint() int64 {
	zigzag := d.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// length reads the length of an array or of bytes: -1 for null, and never more than the data left.
func (d *decoder) length() (n int64) {
	if d.flexible {
		n = int64(d.uvarint()) - 1
	} else {
		n = int64(d.int32())
	}
	if n > int64(len(d.data)) {
		d.fail()
		return 0
	}
	return n
}

func (d *decoder) skipString() {
	if d.flexible {
		d.take(d.length())
	} else {
		d.take(int64(d.int16()))
	}
}

// skipTags passes the tagged fields that end a flexible structure, and returns the one with tag 0.
func (d *decoder) skipTags() (first []byte) {
	if !d.flexible {
		return nil
	}
	for n := d.uvarint(); n > 0 && !d.failed; n-- {
		if tag, field := d.uvarint(), d.take(int64(d.uvarint())); tag == 0 {
			first = field
		}
	}
	return first
}

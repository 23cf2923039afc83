// Package sketch summarises many values in little space: how many are distinct, and their percentiles.
//
// The state of a sketch depends only on the values it was given, not on their order or on how they were split
// among sketches that were then merged. So answers repeat from run to run, and replicas store the same bytes.
// FORMAT.md specifies those bytes.
package sketch

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The first byte of a serialised sketch tells its kind, and would change with its layout.
const (
	tagCoupons   = 1
	tagRegisters = 2
	tagQuantiles = 3
)

var errDamaged = errors.New("the bytes of a sketch are damaged")

func unknownTag(tag byte, kind string) error {
	return fmt.Errorf("a sketch with tag %d is not a %s sketch that this version can read", tag, kind)
}

// reader consumes bytes. Once they run out or make no sense, it yields zeros and stays failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	r.rest = r.rest[max(n, 0):]
	r.require(n > 0)
	return v
}

func (r *reader) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *reader) finish() error {
	if r.failed || len(r.rest) > 0 {
		return errDamaged
	}
	return nil
}

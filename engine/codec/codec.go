// Package codec is the binary form in which scans and their results travel between nodes.
//
// One description serves both directions: a Codec either appends the values that it is shown or overwrites them,
// so writer and reader cannot drift apart.
package codec

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/gamaydb/gamay/internal/pool"
)

// version changes whenever the form does.
const version = 1

var errMalformed = errors.New("the message from another node is malformed")

// Codec writes or reads a message. After an error it reads zeros.
type Codec struct {
	data    []byte
	reading bool
	err     error

	checkpoint pool.Checkpoint
}

// Watch has long lists unwind to pool.Recover once ctx has ended.
func (c *Codec) Watch(ctx context.Context) *Codec {
	c.checkpoint.Context = ctx
	return c
}

// Append appends to dst the message that describe shows.
func Append(dst []byte, describe func(*Codec)) []byte {
	c := Codec{data: append(dst, version)}
	describe(&c)
	return c.data
}

// Read fills in the message that describe shows. Nothing in it refers to data.
func Read(data []byte, describe func(*Codec)) error {
	if len(data) > 0 && data[0] != version {
		return fmt.Errorf("another node sent a query message of version %d, and this one reads version %d", data[0], version)
	}
	c := Codec{data: data, reading: true}
	c.take(1)
	describe(&c)
	c.Require(len(c.data) == 0)
	return c.err
}

// Require fails the read unless ok.
func (c *Codec) Require(ok bool) {
	if !ok && c.reading {
		c.data, c.err = nil, errMalformed
	}
}

func (c *Codec) take(n int) []byte {
	c.Require(n <= len(c.data))
	if c.err != nil {
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// Int codes an integer.
func Int[T ~int | ~int32 | ~int64 | ~uint32 | ~uint8](c *Codec, v *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*v))
		return
	}
	n, size := binary.Varint(c.data)
	c.Require(size > 0)
	c.take(max(size, 0))
	*v = T(n)
}

// Bool codes a flag.
func Bool(c *Codec, v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	Int(c, &n)
	if c.reading {
		*v = n != 0
	}
}

// Float codes a number exactly.
func Float(c *Codec, v *float64) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(*v))
	} else if b := c.take(8); b != nil {
		*v = math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
}

// Text codes a string.
func Text(c *Codec, v *string) {
	if n := c.length(len(*v)); c.reading {
		*v = string(c.take(n))
	} else {
		c.data = append(c.data, *v...)
	}
}

// List codes a slice whose items each take at least a byte.
func List[T any](c *Codec, items *[]T, item func(*Codec, *T)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		c.checkpoint.CheckAt(i)
		item(c, &(*items)[i])
	}
}

// length codes a count, which cannot exceed the bytes that follow it.
func (c *Codec) length(n int) int {
	Int(c, &n)
	c.Require(n >= 0 && n <= len(c.data))
	if c.err != nil {
		return 0
	}
	return n
}

// Optional codes a pointer that may be nil.
func Optional[T any](c *Codec, p **T, describe func(*Codec, *T)) {
	present := *p != nil
	Bool(c, &present)
	if !present {
		return
	}
	if c.reading {
		*p = new(T)
	}
	describe(c, *p)
}

package keys

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// seed differs from run to run, so that nobody can prepare two keys with one hash. No hash is ever stored.
var seed = maphash.String(maphash.MakeSeed(), "")

// columns are those vectors of a batch that decide the fate of its rows.
type columns struct {
	key      []*vector.Vector
	compared []*vector.Vector
	// absent holds, where several columns are compared, the value that stands for "this row does not set it".
	absent  []format.Value
	deletes *vector.Vector // nil if the table has no delete column

	hashes []xxh3.Uint128
	buffer []byte
}

// pick points c at the vectors of batch, which has the columns of schema, and hashes the keys.
func (c *columns) pick(rules *Rules, schema *format.Schema, batch vector.Batch) {
	c.key, c.compared, c.absent, c.deletes = c.key[:0], c.compared[:0], c.absent[:0], nil
	for _, name := range rules.Key {
		c.key = append(c.key, batch[schema.Index(name)])
	}
	for _, name := range rules.compared() {
		i := schema.Index(name)
		c.compared, c.absent = append(c.compared, batch[i]), append(c.absent, schema.Fields[i].NullDefault())
	}
	if name := rules.deleteColumn(); name != "" {
		c.deletes = batch[schema.Index(name)]
	}
	c.hashes = vector.Sized(c.hashes, batch.Len())
	for row := range c.hashes {
		c.hashes[row] = c.hash(row)
	}
}

func (c *columns) hash(row int) xxh3.Uint128 {
	if len(c.key) == 1 && len(c.key[0].Texts) > 0 {
		return xxh3.HashString128Seed(c.key[0].Texts[row], seed)
	}
	c.buffer = c.buffer[:0]
	for _, v := range c.key {
		c.buffer = appendValue(c.buffer, v, row)
	}
	return xxh3.Hash128Seed(c.buffer, seed)
}

// appendValue appends a form of a value that cannot run into that of the next.
func appendValue(dst []byte, v *vector.Vector, row int) []byte {
	if len(v.Texts) == 0 {
		return binary.LittleEndian.AppendUint64(dst, uint64(code(v, row)))
	}
	return append(binary.AppendUvarint(dst, uint64(len(v.Texts[row]))), v.Texts[row]...)
}

// code returns an integer that sorts as a number does.
func code(v *vector.Vector, row int) int64 {
	if len(v.Ints) > 0 {
		return v.Ints[row]
	}
	return format.FloatCode(v.Floats[row])
}

// sets reports whether a row has a value in the i-th comparison column.
func (c *columns) sets(i, row int) bool {
	return len(c.compared) == 1 || c.compared[i].Value(row).Compare(c.absent[i]) != 0
}

func (c *columns) isDelete(row int) bool { return c.deletes != nil && c.deletes.Ints[row] != 0 }

// digest returns a number that depends on all that the row does to its key, and on its place.
func (c *columns) digest(row int, place uint32) uint64 {
	const odd = 0x9e3779b97f4a7c15
	sum := c.hashes[row].Hi + uint64(place)
	for _, v := range c.compared {
		if len(v.Texts) > 0 {
			sum = sum*odd ^ xxh3.HashString(v.Texts[row])
		} else {
			sum = sum*odd ^ uint64(code(v, row))
		}
	}
	if c.isDelete(row) {
		sum = ^sum
	}
	return (sum ^ sum>>32) * odd
}

package pushcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// Key returns the key with which a message is written to a stream, or nil if the table has no primary key or the
// message gives no row.
func (c *Checker) Key(ctx context.Context, m *stream.Message) []byte {
	c.batch.Reset()
	if len(c.key) == 0 || c.pipeline.Append(ctx, c.batch, m) != nil || c.batch.Len() == 0 {
		return nil
	}
	return c.appendKey([]byte{}, 0)
}

// appendKey spells a row's key as the text of its one column, or as a JSON array of the texts of several. It goes by
// the stored values, so that 1 and "1" reach the same partition.
func (c *Checker) appendKey(dst []byte, row int) []byte {
	if len(c.key) == 1 {
		return expr.AppendText(dst, c.batch[c.key[0]].Value(row))
	}
	separator := byte('[')
	for _, column := range c.key {
		text := expr.AppendText(nil, c.batch[column].Value(row))
		dst, separator = jsonstring.Append(append(dst, separator), vector.UnsafeText(text)), ','
	}
	return append(dst, ']')
}

// checkSendable says why a message, whose rows are those from first on, cannot be written to a stream.
func (r *request) checkSendable(message []byte, first int) error {
	r.lastKey = r.lastKey[:0]
	for row := first; row < r.batch.Len() && len(r.key) > 0; row++ {
		if row == first {
			r.lastKey = r.appendKey(r.lastKey, row)
		} else if r.keyed && !bytes.Equal(r.lastKey, r.appendKey(nil, row)) {
			return errors.New("it gives rows of several keys, but a message goes to the partition of one")
		}
	}
	size := len(message) + len(r.lastKey)
	if size > r.MaxMessageBytes {
		return fmt.Errorf("it takes %d bytes, and max.request.size allows %d", size, r.MaxMessageBytes)
	}
	return nil
}

package segment

import "github.com/gamaydb/gamay/format"

// Zoner is implemented by columns that may have a bloom filter for each zone of rows.
type Zoner interface {
	// RowsThatMayHold returns a range outside which no row holds value.
	RowsThatMayHold(value format.Value) (from, to int)
}

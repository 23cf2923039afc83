package segment

import "github.com/gamaydb/gamay/format"

// Growing is a Source that still gains rows, and so has star-trees only over its first ones.
type Growing interface {
	// StarTreesSoFar returns trees of which one holds all these columns, and the number of rows that they cover. It never
	// waits, and so may return none while they are being built.
	StarTreesSoFar(columns []*format.Field) (trees []StarTree, rows int)
}

package segment

// Ranger is implemented by columns that may have a range index.
type Ranger interface {
	// AppendRange appends, ascending, the rows whose code lies in [lo, hi]. It returns false, and dst as it was,
	// if the column has no range index, or if so many rows match that Filter finds them sooner.
	AppendRange(dst []uint32, lo, hi int64) ([]uint32, bool)
}

package simd

// CombineKeys sets keys[i] = keys[i]*radix + ids[i], which makes one group key of several dictionary ids.
func CombineKeys(keys []uint32, radix uint32, ids []uint32) {
	for i, id := range ids {
		keys[i] = keys[i]*radix + id
	}
}

// Lookup sets dst[i] = table[ids[i]], or 0 for an id past the table's end, and reports whether any result is 0.
// dst may be ids itself.
func Lookup(dst, table, ids []uint32) (anyZero bool) {
	for i, id := range ids {
		var v uint32
		if int(id) < len(table) {
			v = table[id]
		}
		dst[i] = v
		if v == 0 {
			anyZero = true
		}
	}
	return anyZero
}

// Prefetch starts to bring table[i] into the cache for each of indexes. One past the table's end does no harm.
func Prefetch[T any](table []T, indexes []uint32) {}

package hashtab

// Tuples numbers distinct tuples of words from 0, in order of arrival. Its zero value is ready to use.
type Tuples struct {
	table
	// Columns holds the words of the tuples, by number.
	Columns [][]int64
}

// Len returns the number of distinct tuples.
func (t *Tuples) Len() int { return t.used }

// Reset forgets every tuple, and keeps the memory.
func (t *Tuples) Reset() {
	t.reset()
	for c := range t.Columns {
		t.Columns[c] = t.Columns[c][:0]
	}
}

// Assign writes the number of each row of columns to dst.
func (t *Tuples) Assign(dst []uint32, columns [][]int64) {
	if t.Columns == nil {
		t.Columns = make([][]int64, len(columns))
	}
	var buffer [stride]uint64
	for from := 0; from < len(dst); from += stride {
		hashes := buffer[:min(stride, len(dst)-from)]
		clear(hashes)
		for _, column := range columns {
			for i, word := range column[from:][:len(hashes)] {
				hashes[i] = mix(hashes[i] + uint64(word))
			}
		}
		t.prepare(hashes)
		for c := range t.Columns {
			t.Columns[c] = Grow(t.Columns[c], t.used+len(hashes), t.Checkpoint)
		}
		t.probe(dst[from:], hashes, columns, from)
	}
	for c := range t.Columns {
		t.Columns[c] = t.Columns[c][:t.used]
	}
}

func (t *Tuples) probe(dst []uint32, hashes []uint64, columns [][]int64, first int) {
	slots, mask, single := t.slots, uint32(len(t.slots)-1), len(columns) == 1
	for i, h := range hashes {
		for at := t.home(h, 0); ; at = (at + 1) & mask {
			s := &slots[at]
			if s.value == 0 {
				for c, column := range columns {
					t.Columns[c][t.used] = column[first+i]
				}
				t.used++
				*s = slot{hash: h, value: uint32(t.used)}
			} else if s.hash != h || !single && !t.equal(s.value-1, columns, first+i) {
				continue
			}
			dst[i] = s.value - 1
			break
		}
	}
}

func (t *Tuples) equal(number uint32, columns [][]int64, row int) bool {
	// Equal hashes and equal words before the last leave only one last word.
	for c, column := range columns[:len(columns)-1] {
		if t.Columns[c][number] != column[row] {
			return false
		}
	}
	return true
}

// Size returns the bytes of memory that t holds.
func (t *Tuples) Size() int {
	size := t.size()
	for _, column := range t.Columns {
		size += 8 * cap(column)
	}
	return size
}

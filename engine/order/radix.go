package order

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

// Sorter sorts by radix, from the first bits of the keys on. It reuses its memory from one sort to the next.
type Sorter struct {
	By      By
	Context context.Context
	// Each runs some short tasks, in parallel if it can. Without it they run in turn, until Context ends.
	Each func(tasks int, run func(task int) error) error

	normalizer
	items, scratch []uint64
	order          []uint32
	from, to       int
}

// SorterBytes is the memory that a Sorter takes for each row.
const SorterBytes = 20

const (
	// fewItems are sorted by insertion.
	fewItems = 24
	// taskItems is about the most that one task sorts. With their scratch they fit the second-level cache.
	taskItems    = 1 << 15
	maxDigitBits = 11
)

// bucket is some items whose place among the others is known, with as many words of scratch.
type bucket struct {
	items, scratch []uint64
	first          int // the place of the first
}

func (b bucket) part(from, to int) bucket {
	return bucket{b.items[from:to], b.scratch[from:to], b.first + from}
}

// Sort returns the number of every row, in a list that lasts until the next call. The places in [from, to) have the
// rows that a full sort would put there, and the rows on either side of them are in no order. Rows that tie keep theirs.
func (s *Sorter) Sort(keys vector.Batch, from, to int) (_ []uint32, err error) {
	defer pool.Recover(&err)
	n, checkpoint := keys.Len(), pool.Checkpoint{Context: s.Context}
	s.items, s.scratch, s.order = sized(s.items, n, checkpoint), sized(s.scratch, n, checkpoint), sized(s.order, n, checkpoint)
	s.from, s.to = from, to
	s.reset(s.By, keys)
	err = s.eachChunk(n, func(_, from, to int) {
		for row := from; row < to; row++ {
			s.items[row] = uint64(row)
		}
	})
	if err != nil {
		return nil, err
	}
	all := bucket{items: s.items, scratch: s.scratch}
	if n > taskItems {
		return s.order, s.sortMany(all, position{})
	}
	s.newTask().sort(all, position{})
	return s.order, nil
}

func sized[T any](s []T, n int, checkpoint pool.Checkpoint) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return hashtab.Grow[T](nil, n, checkpoint)
}

func (s *Sorter) each(tasks int, run func(task int)) error {
	if s.Each != nil && tasks > 1 {
		return s.Each(tasks, func(task int) error {
			run(task)
			return nil
		})
	}
	for task := range tasks {
		if err := s.Context.Err(); err != nil {
			return err
		}
		run(task)
	}
	return nil
}

func chunks(items int) int { return (items + taskItems - 1) / taskItems }

func (s *Sorter) eachChunk(items int, run func(chunk, from, to int)) error {
	return s.each(chunks(items), func(chunk int) { run(chunk, chunk*taskItems, min((chunk+1)*taskItems, items)) })
}

func (s *Sorter) wanted(b bucket) bool { return b.first < s.to && b.first+len(b.items) > s.from }

// settle gives the items of a bucket their places as they stand.
func (s *Sorter) settle(b bucket) {
	order := s.order[b.first:][:len(b.items)]
	for i, item := range b.items {
		order[i] = uint32(item & s.rowMask)
	}
}

// sortMany is task.sort for a bucket that is too large for one task. Each pass over it is shared out in chunks.
func (s *Sorter) sortMany(b bucket, at position) error {
	n := len(b.items)
	if at.field == len(s.fields) || !s.wanted(b) {
		return s.eachChunk(n, func(_, from, to int) { s.settle(b.part(from, to)) })
	}
	if s.fields[at.field].kind == textField {
		shared := make([]int, chunks(n))
		err := s.eachChunk(n, func(chunk, from, to int) { shared[chunk] = s.shared(b.items[from:to], b.items[0], at) })
		if err != nil {
			return err
		}
		at.done += slices.Min(shared)
	}
	if err := s.eachChunk(n, func(_, from, to int) { s.load(b.items[from:to], at) }); err != nil {
		return err
	}
	return s.dealMany(b, s.load(nil, at))
}

func (s *Sorter) dealMany(b bucket, p piece) error {
	n := len(b.items)
	if !s.wanted(b) {
		return s.sortMany(b, p.next)
	}
	lows, highs := make([]uint64, chunks(n)), make([]uint64, chunks(n))
	if err := s.eachChunk(n, func(chunk, from, to int) { lows[chunk], highs[chunk] = bounds(b.items[from:to]) }); err != nil {
		return err
	}
	d := s.digitFor(slices.Min(lows), slices.Max(highs), maxDigitBits)
	if d.values == 1 {
		return s.sortMany(b, s.after(p, b.items[0]))
	}
	next := slices.Collect(slices.Chunk(make([]uint32, chunks(n)*d.values), d.values))
	if err := s.eachChunk(n, func(chunk, from, to int) { d.count(next[chunk], b.items[from:to]) }); err != nil {
		return err
	}
	var place uint32
	for value := range d.values {
		for _, counts := range next {
			counts[value], place = place, place+counts[value]
		}
	}
	if err := s.eachChunk(n, func(chunk, from, to int) { d.scatter(b.scratch, next[chunk], b.items[from:to]) }); err != nil {
		return err
	}
	b.items, b.scratch = b.scratch, b.items
	return s.sortParts(b, p, next[len(next)-1])
}

// sortParts sorts the parts of a bucket, given where each ends. Small neighbours share a task.
func (s *Sorter) sortParts(b bucket, p piece, ends []uint32) error {
	var tasks [][]bucket
	from, taken := 0, taskItems
	for _, end := range ends {
		part := b.part(from, int(end))
		from = int(end)
		switch n := len(part.items); {
		case n > taskItems:
			if err := s.dealMany(part, p); err != nil {
				return err
			}
		case n == 0:
		case taken+n > taskItems:
			tasks, taken = append(tasks, []bucket{part}), n
		default:
			tasks[len(tasks)-1], taken = append(tasks[len(tasks)-1], part), taken+n
		}
	}
	return s.each(len(tasks), func(i int) {
		t := s.newTask()
		for _, part := range tasks[i] {
			t.deal(part, p)
		}
	})
}

// task sorts buckets that fit the cache.
type task struct {
	*Sorter
	counts []uint32 // a stack, with those of each bucket that is being dealt
}

func (s *Sorter) newTask() *task { return &task{Sorter: s} }

// sort settles a bucket whose strings are equal up to a position.
func (t *task) sort(b bucket, at position) {
	if at.field == len(t.fields) || !t.wanted(b) {
		t.settle(b)
		return
	}
	at.done += t.shared(b.items[1:], b.items[0], at)
	t.deal(b, t.load(b.items, at))
}

// deal settles a bucket whose items hold a piece. It deals them out by the first bits in which they differ.
func (t *task) deal(b bucket, p piece) {
	if !t.wanted(b) {
		t.settle(b)
		return
	}
	if len(b.items) <= fewItems {
		t.insert(b, p)
		return
	}
	low, high := bounds(b.items)
	d := t.digitFor(low, high, min(bits.Len(uint(len(b.items))), maxDigitBits))
	if d.values == 1 {
		t.sort(b, t.after(p, b.items[0]))
		return
	}
	pool.Checkpoint{Context: t.Context}.Check()
	base := len(t.counts)
	t.counts = append(t.counts, make([]uint32, d.values)...)
	next := t.counts[base:]
	d.count(next, b.items)
	var place uint32
	for value, count := range next {
		next[value], place = place, place+count
	}
	d.scatter(b.scratch, next, b.items)
	b.items, b.scratch = b.scratch, b.items
	from, small := 0, 0 // The parts from small on are all short, and are sorted in one sweep.
	for _, end := range next {
		if int(end)-from > fewItems {
			t.insert(b.part(small, from), p)
			t.deal(b.part(from, int(end)), p)
			small = int(end)
		}
		from = int(end)
	}
	t.insert(b.part(small, from), p)
	t.counts = t.counts[:base]
}

// insert is deal for items that each lie near their place.
func (t *task) insert(b bucket, p piece) {
	items := b.items
	for i, item := range items {
		for ; i > 0 && items[i-1] > item; i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
	t.settle(b)
	if p.next.field == len(t.fields) {
		return
	}
	for from, to := 0, 1; to < len(items); from, to = to, to+1 {
		for to < len(items) && items[to]^items[from] <= t.rowMask {
			to++
		}
		if to-from > 1 {
			t.sort(b.part(from, to), t.after(p, items[from]))
		}
	}
}

func bounds(items []uint64) (low, high uint64) {
	low, high = items[0], items[0]
	for _, item := range items {
		low, high = min(low, item), max(high, item)
	}
	return low, high
}

// digit is the first bits of the distance of items from the least.
type digit struct {
	least         uint64
	shift, values int
}

func (s *Sorter) digitFor(low, high uint64, width int) digit {
	low &^= s.rowMask
	shift := max(bits.Len64(high-low)-width, s.rowBits)
	return digit{low, shift, int((high-low)>>shift) + 1}
}

func (d digit) count(counts []uint32, items []uint64) {
	for _, item := range items {
		counts[(item-d.least)>>(d.shift&63)]++
	}
}

func (d digit) scatter(dst []uint64, next []uint32, items []uint64) {
	for _, item := range items {
		place := &next[(item-d.least)>>(d.shift&63)]
		dst[*place] = item
		*place++
	}
}

package keys

import (
	"fmt"
	"unsafe"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/mmap"
)

// spillFrom is the size from which an array is worth a file of its own.
const spillFrom = 64 << 10

// Memory is where an index keeps what grows with its keys: in memory while the budget allows, and beyond that in
// mapped files, which the kernel can evict.
type Memory struct {
	Budget *budget.Pool
	Dir    string
}

// array is a zeroed array that must be freed.
type array[T mmap.Word] struct {
	mmap.Region[T]
	counted int64 // bytes of the budget, and 0 for an array in a file
}

func bytesOf[T mmap.Word](n int) int64 { return int64(n) * int64(unsafe.Sizeof(T(0))) }

// allocate returns at least n words. room is as for [mmap.NewRegion], and only grow may make use of it.
func allocate[T mmap.Word](m Memory, n, room int) (array[T], error) {
	size := bytesOf[T](n)
	if size < spillFrom {
		m.Budget.Add(budget.Keys, size)
	} else if !m.Budget.TryAdd(budget.Keys, size) {
		return allocateInFile[T](m, n)
	}
	return array[T]{mmap.NewRegion[T](n, room), size}, nil
}

func allocateInFile[T mmap.Word](m Memory, n int) (array[T], error) {
	region, err := mmap.NewFileRegion[T](m.Dir, n)
	if err != nil {
		return array[T]{}, fmt.Errorf("the primary keys fit neither in their share of --memory-limit nor on disk: %w", err)
	}
	return array[T]{Region: region}, nil
}

// grow makes n words usable, and keeps the first used ones. An array that grows at its end loses little in a file, so
// it leaves the last quarter of the share to the slots, of which every key writes one at random.
func (a *array[T]) grow(m Memory, used, n int) error {
	// room lets an array stay in place through most of its doublings.
	const room = 8
	more := bytesOf[T](n) - a.counted
	if n <= len(a.Words) && (a.counted == 0 || more <= 0) {
		return nil
	}
	if bytesOf[T](n) >= spillFrom && m.Budget.Used(budget.Keys)+more > m.Budget.Share(budget.Keys)/4*3 {
		moved, err := allocateInFile[T](m, n)
		return a.replace(m, used, moved, err)
	}
	if n <= len(a.Words) && m.Budget.TryAdd(budget.Keys, more) {
		a.counted += more
		return nil
	}
	return a.move(m, used, n, room)
}

// move puts the first used words in a new array of n.
func (a *array[T]) move(m Memory, used, n, room int) error {
	moved, err := allocate[T](m, n, room)
	return a.replace(m, used, moved, err)
}

// replace copies the first used words to moved, which takes the array's place, unless err says that there is none.
func (a *array[T]) replace(m Memory, used int, moved array[T], err error) error {
	if err != nil {
		return err
	}
	copy(moved.Words, a.Words[:used])
	a.free(m)
	*a = moved
	return nil
}

func (a *array[T]) free(m Memory) {
	m.Budget.Add(budget.Keys, -a.counted)
	a.Free()
	a.counted = 0
}

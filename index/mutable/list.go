package mutable

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

const (
	pageLen      = 2048
	smallestPage = 16
)

// pages is the storage of a list: pageLen items each, except that a lone page may be shorter.
type pages[T any] [][]T

func (p pages[T]) at(i uint32) *T { return &p[i/pageLen][i%pageLen] }

// run returns the n items from i on, which one call of extend added.
func (p pages[T]) run(i, n uint32) []T { return p[i/pageLen][i%pageLen:][:n] }

// list is a sequence that grows by pages. The first page starts small and doubles, to keep small segments cheap.
type list[T any] struct {
	pages[T] // for the writer; readers call load
	len      uint32
	capacity uint32
	shared   atomic.Pointer[pages[T]]
}

// extend adds n zero items that lie in one page, after a gap if need be, and returns the position of the first.
func (l *list[T]) extend(n uint32) uint32 {
	if room := pageLen - l.len%pageLen; n > room {
		l.len += room
	}
	l.len += n
	if l.len > l.capacity {
		l.grow()
	}
	return l.len - n
}

func (l *list[T]) grow() {
	var grown pages[T]
	if l.len > pageLen {
		grown = append(l.pages, make([]T, pageLen))
		l.capacity += pageLen
	} else {
		l.capacity = uint32(pageFor(int(l.len)))
		grown = pages[T]{make([]T, l.capacity)}
		if l.pages != nil {
			copy(grown[0], l.pages[0])
		}
	}
	l.pages = grown
	l.shared.Store(&grown)
}

// pageFor returns the power of two at which to allocate room for n items.
func pageFor(n int) int { return max(smallestPage, 1<<bits.Len(uint(n-1))) }

func (l *list[T]) append(item T) {
	i := l.extend(1)
	*l.at(i) = item
}

func (l *list[T]) load() pages[T] { return loaded(&l.shared) }

func (l *list[T]) size() int {
	var item T
	return int(l.capacity) * int(unsafe.Sizeof(item))
}

// loaded returns what p points to, or zero if nothing was stored yet.
func loaded[T any](p *atomic.Pointer[T]) (value T) {
	if shared := p.Load(); shared != nil {
		value = *shared
	}
	return value
}

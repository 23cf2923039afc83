package vector

import "unsafe"

// Adjoining returns as one string the first n texts, which lie end to end in memory, as those of a block mostly do.
// n is 0 only if there are no texts. The string is valid for as long as all n texts are kept.
//
// Pointer checks are off because texts from different allocations may happen to adjoin.
//
//go:nocheckptr
func Adjoining(texts []string) (all string, n int) {
	for n < len(texts) && texts[n] == "" {
		n++
	}
	if n == len(texts) {
		return "", n
	}
	first, size := unsafe.StringData(texts[n]), uintptr(0)
	for _, text := range texts[n:] {
		if uintptr(unsafe.Pointer(unsafe.StringData(text)))-uintptr(unsafe.Pointer(first)) != size && text != "" {
			break
		}
		size += uintptr(len(text))
		n++
	}
	return unsafe.String(first, size), n
}

// Touch brings scattered texts into the cache. With no branch to mispredict, it has many misses under way at once.
// The result only keeps the compiler from dropping the loads.
//
//go:noinline
func Touch(texts []string) (sum byte) {
	for _, text := range texts {
		if text != "" {
			sum += text[0] + text[len(text)-1]
		}
	}
	return sum
}

package meta

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
)

// pageVersions lists the pages that exist, ascending, each with a number above 0 that changes with its content.
// Every report writes and reads the whole list, so it is flat, and stored as packed numbers.
type pageVersions []pageVersion

type pageVersion struct{ page, number int }

func (e pageVersions) find(page int) (int, bool) {
	return slices.BinarySearchFunc(e, page, func(x pageVersion, page int) int { return x.page - page })
}

// of returns 0 for a page that does not exist.
func (e pageVersions) of(page int) int {
	if i, ok := e.find(page); ok {
		return e[i].number
	}
	return 0
}

// set takes the page out if number is 0.
func (e *pageVersions) set(page, number int) {
	switch i, ok := e.find(page); {
	case ok && number == 0:
		*e = slices.Delete(*e, i, i+1)
	case ok:
		(*e)[i].number = number
	case number != 0:
		*e = slices.Insert(*e, i, pageVersion{page, number})
	}
}

// changedIn returns, ascending, the pages that only one of the two lists has, or that differ in version.
func (e pageVersions) changedIn(next pageVersions) (pages []int) {
	for len(e) > 0 || len(next) > 0 {
		switch {
		case len(next) == 0 || len(e) > 0 && e[0].page < next[0].page:
			pages, e = append(pages, e[0].page), e[1:]
		case len(e) == 0 || next[0].page < e[0].page:
			pages, next = append(pages, next[0].page), next[1:]
		default:
			if e[0] != next[0] {
				pages = append(pages, e[0].page)
			}
			e, next = e[1:], next[1:]
		}
	}
	return pages
}

// MarshalText writes, in base 64, two varints for each page: its distance from the last one, and its pageVersion.
func (e pageVersions) MarshalText() ([]byte, error) {
	packed, last := make([]byte, 0, 4*len(e)), 0
	for _, x := range e {
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(x.page-last)), uint64(x.number))
		last = x.page
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

func (e *pageVersions) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	*e = make(pageVersions, 0, len(packed)/2)
	for page := 0; err == nil && len(packed) > 0; {
		distance, n := binary.Uvarint(packed)
		number, m := binary.Uvarint(packed[max(n, 0):])
		if n <= 0 || m <= 0 {
			return errors.New("the list of pages is cut short")
		}
		page += int(distance)
		*e, packed = append(*e, pageVersion{page, int(number)}), packed[n+m:]
	}
	return err
}

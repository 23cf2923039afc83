// Package decode reads JSON, CSV, Avro, Protobuf and Debezium's change events into records.
//
// A record has a slot for each field that its reader wants. Values borrow from the bytes that were decoded, and
// numbers keep their digits, so nothing is rounded before the column's type is known. Whatever is nested is handed
// on as JSON text, whichever encoding it came in.
package decode

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gamaydb/gamay/format/vector"
)

// Record is the current record of a source. It serves one goroutine.
type Record struct {
	Names  []string
	Values []Value // by slot, like Names
	Met    []bool  // by slot: the source has such a field, even if it was always null
	// Arena holds the text of values that the source does not hold as it is.
	Arena vector.Arena

	// Loose lets a field fill a slot whose name differs in case, spaces or punctuation.
	Loose bool
	// Open gives every field a slot, up to a few thousand.
	Open bool
	// KeepUnits has the times within nested values keep their units. Such a value must pass through WithPlainTimes
	// before it is used as text.
	KeepUnits bool

	slots  map[string]int
	folded map[string]int
	redirects
	hasMarks bool // a nested value has held a time with its unit
}

// Unwanted is the slot of a field that has none.
const Unwanted = -1

// Want returns the slot of a field, adding one if need be. All are added before a decoder is made.
func (r *Record) Want(name string) int {
	if slot, ok := r.slots[name]; ok {
		return slot
	}
	if fed, ok := r.feeds[name]; ok {
		return fed.slot
	}
	if r.slots == nil {
		r.slots, r.folded = map[string]int{}, map[string]int{}
	}
	name, slot := strings.Clone(name), len(r.Names)
	r.Names, r.Values, r.Met = append(r.Names, name), append(r.Values, Value{}), append(r.Met, false)
	r.slots[name] = slot
	key := Fold(name)
	if _, taken := r.folded[key]; taken || key == "" {
		r.folded[key] = Unwanted
	} else {
		r.folded[key] = slot
	}
	return slot
}

// MatchExactly lets only a field of exactly its name fill a slot.
func (r *Record) MatchExactly(slot int) {
	r.folded[Fold(r.Names[slot])] = Unwanted
	r.folded[Fold(r.Field(slot))] = Unwanted
}

// Slot returns where the source's field of this name belongs, and whether the slot has exactly that name.
func (r *Record) Slot(name string) (slot int, exact bool) {
	slot, exact = r.slots[name]
	found := exact
	fed, redirected := r.feeds[name]
	switch {
	case redirected:
		slot, exact, found = fed.slot, fed.exact, true
	case exact:
		exact = !r.feeds[r.Field(slot)].exact
	case r.Open && len(r.Names) < maxKeys:
		slot, exact, found = r.Want(name), true, true
	case r.Loose:
		slot, found = r.folded[Fold(name)]
	}
	if !found || slot == Unwanted {
		return Unwanted, false
	}
	r.Met[slot] = true
	return slot, exact
}

// Slots is Slot for all of a source's fields at once. An exact name takes its slot before a loose one can.
// If two fields have an equal claim to a slot, twice is one of their names.
func (r *Record) Slots(names []string) (slots []int, twice string) {
	slots = make([]int, len(names))
	exact, claimed := make([]bool, len(names)), map[int]bool{}
	for i, name := range names {
		slots[i], exact[i] = r.Slot(name)
		claimed[slots[i]] = claimed[slots[i]] || exact[i]
	}
	taken := map[int]bool{}
	for i, slot := range slots {
		switch {
		case slot == Unwanted || claimed[slot] && !exact[i]:
			slots[i] = Unwanted
		case taken[slot]:
			twice = names[i]
		}
		taken[slots[i]] = true
	}
	return slots, twice
}

// Reset makes every value null, and ends the life of the old ones.
func (r *Record) Reset() {
	for i := range r.Values {
		r.Values[i].Kind = Null
	}
	r.Arena.Reset()
}

// Fold returns what is left of a name without case, spaces and punctuation: "User ID" and user_id fold alike.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

package infer

import (
	"hash/maphash"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
)

// sample describes the first values of a field, which is enough to choose indexes.
type sample struct {
	size, bytes int
	prose       int // the distinct values with a space or a quote, which nobody looks up whole
	distinct    map[uint64]struct{}
}

const sampleSize = 10_000

var sampleSeed = maphash.MakeSeed()

func (s *sample) add(v *decode.Value) {
	if s.size == sampleSize {
		return
	}
	if s.distinct == nil {
		s.distinct = map[uint64]struct{}{}
	}
	value := v.String()
	if strings.ContainsAny(value, ` "`) && !s.has(value) {
		s.prose++
	}
	s.size, s.bytes, s.distinct[maphash.String(sampleSeed, value)] = s.size+1, s.bytes+len(value), struct{}{}
}

func (s *sample) has(value string) bool {
	_, ok := s.distinct[maphash.String(sampleSeed, value)]
	return ok
}

// access is how a column is stored and searched.
type access struct{ raw, inverted, bloom, json bool }

// chooseAccess indexes what a filter could pick few rows by. A column of few values is scanned faster than an index
// is read, long or free text is searched rather than looked up, and values that hardly repeat gain nothing from a dictionary.
func (c *column) chooseAccess() access {
	const enoughToJudge, fewValues, longestID, shortNumber = 500, 256, 40, 10
	s := &c.sample
	lookedUp := s.bytes <= longestID*s.size && 2*s.prose < len(s.distinct)
	// A value that repeats once in a few hundred rows of the sample repeats often in a segment. That makes a
	// dictionary pay, but not for short numbers, which are no longer than their ids.
	rowsPerRepeat := 1000
	if c.kind.Kind() == format.KindInt && s.bytes <= shortNumber*s.size {
		rowsPerRepeat = 10
	}
	switch unique := s.size >= enoughToJudge && rowsPerRepeat*(s.size-len(s.distinct)) <= s.size; {
	case c.kind == format.JSON:
		return access{raw: true, json: true}
	case c.role != format.Dimension || c.kind.Kind() == format.KindFloat:
		return access{}
	case unique:
		return access{raw: !c.multi, bloom: lookedUp}
	default:
		return access{inverted: lookedUp && len(s.distinct) > fewValues}
	}
}

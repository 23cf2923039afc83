package infer

import (
	"hash/maphash"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
)

// sample describes the first values of a field, which is enough to choose indexes.
type sample struct {
	size, bytes int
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
	s.size, s.bytes, s.distinct[maphash.String(sampleSeed, value)] = s.size+1, s.bytes+len(value), struct{}{}
}

func (s *sample) has(value string) bool {
	_, ok := s.distinct[maphash.String(sampleSeed, value)]
	return ok
}

// access is how a column is stored and searched.
type access struct{ raw, inverted, bloom, json bool }

// chooseAccess indexes what a filter could pick few rows by. A column of few values is scanned faster than an index
// is read, and one whose values hardly repeat gains nothing from a dictionary.
func (c *column) chooseAccess() access {
	const enoughToJudge, fewValues, longestID = 500, 16, 64
	s := &c.sample
	switch unique := s.size >= enoughToJudge && 10*len(s.distinct) >= 9*s.size; {
	case c.kind == format.JSON:
		return access{raw: true, json: true}
	case c.role != format.Dimension || c.kind.Kind() == format.KindFloat:
		return access{}
	case unique:
		return access{raw: !c.multi, bloom: s.bytes <= longestID*s.size}
	default:
		return access{inverted: len(s.distinct) > fewValues}
	}
}

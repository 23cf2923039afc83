package broker

import (
	"cmp"
	"slices"
)

// span is a range of time in milliseconds since 1970, with both ends included.
type span struct{ start, end int64 }

// merged sorts spans and joins those that overlap or lie at most gap apart. It reuses their memory.
func merged(spans []span, gap int64) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := spans[:0]
	for _, s := range spans {
		// The difference of two far-flung times needs all 64 bits.
		if n := len(joined) - 1; n >= 0 && (s.start <= joined[n].end || uint64(s.start-joined[n].end) <= uint64(gap)) {
			joined[n].end = max(joined[n].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// uncovered returns the parts of spans that lie within window but outside cover. Both lists are merged.
func uncovered(spans []span, window span, cover []span) (rest []span) {
next:
	for _, s := range spans {
		s = span{max(s.start, window.start), min(s.end, window.end)}
		if s.start > s.end {
			continue
		}
		for len(cover) > 0 && cover[0].end < s.start {
			cover = cover[1:]
		}
		for _, c := range cover {
			if c.start > s.end {
				break
			}
			if c.start > s.start {
				rest = append(rest, span{s.start, c.start - 1})
			}
			if c.end >= s.end {
				continue next
			}
			s.start = c.end + 1
		}
		rest = append(rest, s)
	}
	return rest
}

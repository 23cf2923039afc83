package agg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/vector"
)

func init() {
	register(Definition{
		Names: []string{"percentile"}, Signature: "x, percent", MinArgs: 2, MaxArgs: 2, Percent: true, Example: Example{"percentile(n, 50)", "2.0"},
		Doc: "The exact value at position floor(n × percent / 100) of the sorted values, counted from 0. " +
			"-Infinity for no rows. Also written `percentile95(x)`.",
		Bind: func(args []Arg) (*Func, error) {
			percent, err := args[1].percent()
			whole, longs := args[0].Type.Kind() == format.KindInt, Shape{format.Long, true}
			return &Func{
				Result: Shape{Type: format.Double}, Partials: []Shape{longs, longs}, Inputs: 1, Numeric: true,
				NewState: func() State { return &percentile{percent: percent, whole: whole} },
			}, errors.Join(err, args[0].checkNumeric())
		},
	})
}

func (a Arg) percent() (float64, error) {
	percent, err := a.number("percent")
	if err == nil && !(percent >= 0 && percent <= 100) {
		err = errors.New("the percent must lie between 0 and 100")
	}
	return percent, err
}

// percentile keeps every value. Small whole numbers, such as latencies, are counted rather than listed
// once a group has enough of them to pay for the counters.
type percentile struct {
	percent    float64
	whole      bool // values are integers, not float codes
	groups     []sample
	size       int
	checkpoint pool.Checkpoint
}

type sample struct {
	counts []int64 // of the values from 0 up to its length
	others []int64
}

const (
	countFrom   = 512 // listed values
	mostCounted = 1 << 16
)

func (p *percentile) Grow(n int) { p.groups = hashtab.Extend(p.groups, n) }
func (p *percentile) Size() int  { return 48*cap(p.groups) + 8*p.size }

func (p *percentile) watch(c pool.Checkpoint) { p.checkpoint = c }

func (p *percentile) Add(groups []uint32, inputs vector.Batch) error {
	samples := p.groups
	for i, v := range inputs[0].Ints {
		if s := &samples[groups[i]]; uint64(v) < uint64(len(s.counts)) {
			s.counts[v]++
		} else {
			p.list(s, v)
		}
	}
	for i, f := range inputs[0].Floats {
		p.list(&samples[groups[i]], format.FloatCode(f))
	}
	return nil
}

func (p *percentile) list(s *sample, v int64) {
	if len(s.others) < cap(s.others) {
		s.others = append(s.others, v)
		return
	}
	// Filling fresh memory is slow, so a long list moves in pieces.
	grown := hashtab.Large[int64](2*len(s.others) + 4)[:0]
	for piece := range slices.Chunk(s.others, pool.CheckEvery) {
		p.checkpoint.Check()
		grown = append(grown, piece...)
	}
	p.size += cap(grown) - cap(s.others)
	s.others = append(grown, v)
	if p.whole && len(s.others) > countFrom {
		p.widen(s, min(len(s.counts)+4*len(s.others), mostCounted))
	}
}

// widen makes s count the values below n.
func (p *percentile) widen(s *sample, n int) {
	if n <= len(s.counts) {
		return
	}
	p.size -= cap(s.counts)
	s.counts = hashtab.Extend(s.counts, n)
	p.size += cap(s.counts)
	s.others = slices.DeleteFunc(s.others, func(v int64) bool {
		counted := uint64(v) < uint64(n)
		if counted {
			s.counts[v]++
		}
		return counted
	})
}

func (p *percentile) absorb(s *sample, other sample) {
	p.widen(s, len(other.counts))
	for v, n := range other.counts {
		s.counts[v] += n
	}
	p.checkpoint.Check()
	for i, v := range other.others {
		p.checkpoint.CheckAt(i)
		if uint64(v) < uint64(len(s.counts)) {
			s.counts[v]++
		} else {
			p.list(s, v)
		}
	}
}

func (p *percentile) merge(groups []uint32, other State) {
	for g, s := range other.(*percentile).groups {
		p.absorb(&p.groups[groups[g]], s)
	}
}

func (p *percentile) Partials(dst vector.Batch) {
	for _, s := range p.groups {
		dst[0].Ints, dst[1].Ints = append(dst[0].Ints, s.counts...), append(dst[1].Ints, s.others...)
		dst[0].EndRow(false)
		dst[1].EndRow(false)
	}
}

func (p *percentile) AddPartials(groups []uint32, partials vector.Batch) error {
	row := func(v *vector.Vector, i int) []int64 {
		from, to := v.Span(i)
		return v.Ints[from:to]
	}
	for i, g := range groups {
		p.absorb(&p.groups[g], sample{counts: row(partials[0], i), others: row(partials[1], i)})
	}
	return nil
}

func (p *percentile) Result(dst *vector.Vector) error {
	dst.Resize(format.Double, len(p.groups))
	for g, s := range p.groups {
		p.checkpoint.Check()
		switch v, ok := s.at(p.percent, p.checkpoint); {
		case !ok:
			dst.Floats[g] = math.Inf(-1)
		case p.whole:
			dst.Floats[g] = float64(v)
		default:
			dst.Floats[g] = format.FloatFromCode(v)
		}
	}
	return nil
}

func (s sample) at(percent float64, checkpoint pool.Checkpoint) (int64, bool) {
	var counted, negative int64
	for _, n := range s.counts {
		counted += n
	}
	for _, v := range s.others {
		negative -= v >> 63
	}
	total := counted + int64(len(s.others))
	if total <= 0 {
		return 0, false
	}
	rank := min(int64(float64(total)*percent/100), total-1)
	if rank >= negative {
		for v, n := range s.counts {
			if rank -= n; rank < negative {
				return int64(v), true
			}
		}
	}
	return nth(s.others, int(rank), checkpoint), true
}

// nth returns the value that sorting would put at rank, and reorders values.
func nth(values []int64, rank int, checkpoint pool.Checkpoint) int64 {
	for len(values) > 16 {
		pivot := values[rand.IntN(len(values))]
		below := partition(values, pivot, checkpoint)
		if rank < below {
			values = values[:below]
			continue
		}
		if pivot == math.MaxInt64 {
			return pivot
		}
		through := below + partition(values[below:], pivot+1, checkpoint)
		if rank < through {
			return pivot
		}
		values, rank = values[through:], rank-through
	}
	slices.Sort(values)
	return values[rank]
}

// partition moves the values below pivot to the front, without a branch on them, and returns their number.
func partition(values []int64, pivot int64, checkpoint pool.Checkpoint) (n int) {
	for i, v := range values {
		checkpoint.CheckAt(i)
		values[i], values[n] = values[n], v
		step := 0
		if v < pivot {
			step = 1
		}
		n += step
	}
	return n
}

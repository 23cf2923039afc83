package agg

import (
	"errors"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"histogram"}, Signature: "x, low, high, bins", MinArgs: 2, MaxArgs: 4, Bind: bindHistogram,
		Doc: "The count in each of up to 10,000 equal bins, as a DOUBLE array. Also `histogram(x, ARRAY[edge, ...])`. " +
			"A bin includes its lower edge, and the last one its upper edge too.",
		Example: Example{"histogram(n, ARRAY[0, 2, 5])", "[1.0, 3.0]"},
	})
}

const maxBins = 10_000

func bindHistogram(args []Arg) (*Func, error) {
	edges, err := histogramEdges(args)
	if err != nil {
		return nil, err
	}
	for i, edge := range edges[1:] {
		if !(edge > edges[i]) {
			return nil, errors.New("each edge must lie above the one before")
		}
	}
	counts := Shape{format.Double, true}
	return &Func{
		Result: counts, Partials: []Shape{counts}, Inputs: 1, Numeric: true,
		NewState: func() State { return &histogram{edges: edges} },
	}, args[0].checkNumeric()
}

func histogramEdges(args []Arg) ([]float64, error) {
	if len(args) < 4 {
		given := args[1].Constant
		if len(args) != 2 || given == nil || given.Elements() < 2 || given.Elements() > maxBins+1 {
			return nil, errors.New("give low, high and bins, or one constant array of 2 to 10,001 edges")
		}
		var edges vector.Vector
		err := toFloats(&edges, given)
		return edges.Floats, err
	}
	low, errLow := args[1].number("lower edge")
	high, errHigh := args[2].number("upper edge")
	bins, errBins := setting(args, 3, "number of bins", 1, maxBins, 1)
	edges := make([]float64, bins, bins+1)
	for i := range edges {
		edges[i] = low + (high-low)*float64(i)/float64(bins)
	}
	return append(edges, high), errors.Join(errLow, errHigh, errBins)
}

// histogram gives a group its counts only with its first value, but Size counts them all along. So a budget
// can refuse a flood of groups before their memory is taken.
type histogram struct {
	edges  []float64
	groups [][]float64
}

func (h *histogram) bins() int                         { return len(h.edges) - 1 }
func (h *histogram) Grow(n int, check pool.Checkpoint) { h.groups = hashtab.Grow(h.groups, n, check) }
func (h *histogram) Size() int                         { return 24*cap(h.groups) + 8*h.bins()*len(h.groups) }

func (h *histogram) countsOf(group uint32) []float64 {
	if h.groups[group] == nil {
		h.groups[group] = make([]float64, h.bins())
	}
	return h.groups[group]
}

func (h *histogram) Add(groups []uint32, inputs vector.Batch) error {
	for i, g := range groups {
		if x := floatAt(inputs[0], i); x >= h.edges[0] && x <= h.edges[h.bins()] {
			bin, onEdge := slices.BinarySearch(h.edges[:h.bins()], x)
			if !onEdge {
				bin--
			}
			h.countsOf(g)[bin]++
		}
	}
	return nil
}

func (h *histogram) Partials(dst vector.Batch) {
	for _, counts := range h.groups {
		dst[0].Floats = append(dst[0].Floats, counts...)
		dst[0].EndRow(false)
	}
}

func (h *histogram) AddPartials(groups []uint32, partials vector.Batch) error {
	for i, g := range groups {
		from, to := partials[0].Span(i)
		if to-from != 0 && to-from != h.bins() {
			return errors.New("a partial histogram has the wrong number of bins")
		}
		for bin, count := range partials[0].Floats[from:to] {
			h.countsOf(g)[bin] += count
		}
	}
	return nil
}

func (h *histogram) Result(dst *vector.Vector) error {
	for g := range h.groups {
		h.countsOf(uint32(g))
	}
	h.Partials(vector.Batch{dst})
	return nil
}

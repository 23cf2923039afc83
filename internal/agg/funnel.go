package agg

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// maxSteps is how many steps a funnel may have, each being a bit of a word.
const maxSteps = 32

func init() {
	define := func(name, doc, result string, shape Shape, answer func(funnelOutcome, int, *vector.Vector)) {
		register(Definition{
			Names: []string{name}, Signature: "time, window, n, step1, ..., stepN[, mode, ...]", MinArgs: 4, MaxArgs: math.MaxInt,
			Doc: doc, Example: Example{name + "(n, 3, 3, s = 'b', s = 'a', s = 'b')", result},
			Bind: func(args []Arg) (*Func, error) { return bindFunnel(args, shape, answer) },
		})
	}
	define("funnelMaxStep", "How many of the steps were taken in order, within the window. See [funnels](recipes.md#funnels).", "2",
		Shape{Type: format.Int}, func(o funnelOutcome, _ int, dst *vector.Vector) { dst.Ints = append(dst.Ints, int64(o.furthest)) })
	define("funnelCompleteCount", "How many times all the steps were taken, one time after another.", "0",
		Shape{Type: format.Int}, func(o funnelOutcome, _ int, dst *vector.Vector) { dst.Ints = append(dst.Ints, int64(o.completed)) })
	define("funnelMatchStep", "An array with 1 for each step that funnelMaxStep counts, and 0 for the others.", "[1, 1, 0]",
		Shape{format.Int, true}, func(o funnelOutcome, steps int, dst *vector.Vector) {
			for step := range steps {
				dst.Ints = append(dst.Ints, int64(min(max(o.furthest-step, 0), 1)))
			}
			dst.EndRow(false)
		})
}

// firstStep is the position of the first condition among the arguments.
const firstStep = 3

func bindFunnel(args []Arg, result Shape, answer func(funnelOutcome, int, *vector.Vector)) (*Func, error) {
	if args[0].Type.Kind() != format.KindInt || args[0].Type.IsDecimal() {
		return nil, errors.New("the time must be a whole number or a TIMESTAMP")
	}
	rules := funnelRules{maxStepDuration: math.MaxInt64}
	var err error
	if rules.window, err = funnelWindow(args[1], args[0].Type); err != nil {
		return nil, err
	}
	if rules.steps, err = setting(args, 2, "number of steps", 1, maxSteps, 0); err != nil {
		return nil, err
	}
	inputs := firstStep + rules.steps
	if len(args) < inputs {
		return nil, fmt.Errorf("there are %d steps, but %d conditions", rules.steps, len(args)-firstStep)
	}
	if err := checkConditions(args[firstStep:inputs]); err != nil {
		return nil, err
	}
	for _, arg := range args[inputs:] {
		mode, err := arg.constant("mode that follows the steps", format.String)
		if err = cmp.Or(err, rules.set(mode.Text, args[0].Type)); err != nil {
			return nil, err
		}
	}
	return &Func{
		Result: result, Partials: []Shape{{format.Long, true}, {format.Long, true}}, Inputs: inputs, KeepsNulls: true,
		NewState: func() State { return &funnel{rules: rules, answer: answer} },
	}, nil
}

func checkConditions(steps []Arg) error {
	for i, step := range steps {
		if step.Type != format.Boolean && step.Type != format.Int && step.Type != format.Long {
			return fmt.Errorf("step %d must be a condition, but is a %s", i+1, step.Type)
		}
	}
	return nil
}

// funnelWindow returns a length in the unit of the times. A number counts milliseconds for any TIMESTAMP.
func funnelWindow(arg Arg, times format.Type) (int64, error) {
	const microsPerMilli = 1000
	if arg.Type != format.Interval {
		length, err := arg.constant("window", format.Long)
		if err != nil || length.Int <= 0 {
			return 0, errors.New("the window must be a constant number above 0, or an INTERVAL")
		}
		return inUnitOf(times, length.Int), nil
	}
	length, err := arg.constant("window", format.Interval)
	switch {
	case err != nil || length.Int < microsPerMilli:
		return 0, errors.New("the window must be a constant of a millisecond or more")
	case times == format.Timestamp:
		return length.Int / microsPerMilli, nil
	case times == format.TimestampMicros:
		return length.Int, nil
	}
	return 0, fmt.Errorf("the time is a %s, so give the window as a number in its unit", times)
}

func inUnitOf(times format.Type, length int64) int64 {
	if times == format.TimestampMicros {
		return min(length, math.MaxInt64/1000) * 1000
	}
	return length
}

// set applies an argument such as 'strict_order', 'mode=strict_order,keep_all' or 'maxStepDuration=60000'.
func (r *funnelRules) set(argument string, times format.Type) error {
	text := strings.ToLower(strings.ReplaceAll(argument, " ", ""))
	if digits, ok := strings.CutPrefix(text, "maxstepduration="); ok {
		length, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || length <= 0 {
			return errors.New("maxStepDuration must be a whole number above 0")
		}
		r.maxStepDuration = inUnitOf(times, length)
		return nil
	}
	modes := map[string]*bool{
		"strict_order": &r.strictOrder, "strict_deduplication": &r.strictDeduplication, "strict_increase": &r.strictIncrease, "keep_all": &r.keepAll,
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(text, "mode="), ",") {
		if modes[name] == nil {
			return fmt.Errorf("%.40q is not one of strict_order, strict_deduplication, strict_increase, keep_all and maxStepDuration=N", argument)
		}
		*modes[name] = true
	}
	return nil
}

// stepsMet returns a bit for each condition that is true in a row.
func stepsMet(conditions vector.Batch, row int) (steps uint32) {
	for step, v := range conditions {
		if v.Ints[row] != 0 && !v.IsNull(row) {
			steps |= 1 << step
		}
	}
	return steps
}

// funnel keeps the events of all groups, since they come in any order. Its partials list their times and their steps.
type funnel struct {
	rules  funnelRules
	answer func(funnelOutcome, int, *vector.Vector)
	check  pool.Checkpoint

	groups               int
	owners, times, steps []int64
}

func (f *funnel) Grow(n int, _ pool.Checkpoint) { f.groups = max(f.groups, n) }
func (f *funnel) watch(c pool.Checkpoint)       { f.check = c }

func (f *funnel) Size() int {
	const perEvent = 3*8 + 2*8 + 4 // with room to put them in order of their groups
	return perEvent * cap(f.owners)
}

func (f *funnel) add(group uint32, time, steps int64) {
	f.owners, f.times, f.steps = append(f.owners, int64(group)), append(f.times, time), append(f.steps, steps)
}

func (f *funnel) Add(groups []uint32, inputs vector.Batch) error {
	for row, g := range groups {
		steps := stepsMet(inputs[firstStep:], row)
		if !inputs[0].IsNull(row) && (steps != 0 || f.rules.keepAll) {
			f.add(g, inputs[0].Ints[row], int64(steps))
		}
	}
	return nil
}

func (f *funnel) Partials(dst vector.Batch) {
	collect(dst[0], &vector.Vector{Type: format.Long, Ints: f.times}, f.owners, f.groups)
	collect(dst[1], &vector.Vector{Type: format.Long, Ints: f.steps}, f.owners, f.groups)
}

func (f *funnel) AddPartials(groups []uint32, partials vector.Batch) error {
	if !slices.Equal(partials[0].Ends, partials[1].Ends) {
		return errors.New("the times and the steps of a funnel do not pair up")
	}
	for i, g := range spreadGroups(nil, groups, partials[0]) {
		f.add(g, partials[0].Ints[i], partials[1].Ints[i])
	}
	return nil
}

func (f *funnel) Result(dst *vector.Vector) error {
	var times, steps vector.Vector
	var events []funnelEvent
	f.Partials(vector.Batch{&times, &steps})
	comparisons := 0
	inOrder := func(a, b funnelEvent) int {
		comparisons++
		f.check.CheckAt(comparisons)
		return a.compare(b)
	}
	for g := range f.groups {
		events = events[:0]
		for i, to := times.Span(g); i < to; i++ {
			events = append(events, funnelEvent{times.Ints[i], uint32(steps.Ints[i])})
		}
		slices.SortFunc(events, inOrder)
		f.answer(f.rules.follow(events), f.rules.steps, dst)
	}
	return nil
}

// funnelEvent is a row: its time, and a bit for each step whose condition it meets.
type funnelEvent struct {
	time  int64
	steps uint32
}

// compare orders the events of one time by their first step, so that they can be taken one after another.
func (e funnelEvent) compare(other funnelEvent) int {
	if e.time != other.time {
		return cmp.Compare(e.time, other.time)
	}
	return cmp.Or(cmp.Compare(bits.TrailingZeros32(e.steps), bits.TrailingZeros32(other.steps)), cmp.Compare(e.steps, other.steps))
}

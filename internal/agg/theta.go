package agg

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sketch"
)

func init() {
	register(Definition{
		Names: []string{"distinctCountThetaSketch"}, Signature: "x[, settings[, condition, ..., operation]]", MinArgs: 1, MaxArgs: 2,
		Bind: bindThetaCount,
		Doc: "Estimates the number of distinct values as distinctCountHLLPlus does, or that in the stored theta sketches of a BYTES column. " +
			"Given conditions as texts, it counts the result of a [set operation](recipes.md#users-who-did-this-and-that) on their values.",
		Example: Example{"distinctCountThetaSketch(s)", "3"},
	})
	register(Definition{
		Names: []string{"distinctCountRawThetaSketch"}, Signature: "x[, settings]", MinArgs: 1, MaxArgs: 2, Bind: ofTheta(format.String),
		Doc: "A sketch of the distinct values, as base64 text, for thetaSketchUnion and its like. It is exact up to " +
			"'nominalEntries=4096' values. Its bytes are not those of Apache DataSketches.",
		Example: Example{"distinctCountRawThetaSketch(NULL)", "Z210aGV0YTEAEAAAAAAAAP//////////"},
	})
}

// bindThetaCount counts plain values with an HLL, which is quicker and more accurate where no set operation follows.
func bindThetaCount(args []Arg) (*Func, error) {
	if args[0].holdsSketches() {
		return ofTheta(format.Long)(args)
	}
	return ofHLL(format.Long, 14)(args[:1])
}

func ofTheta(result format.Type) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		entries, err := nominalEntries(args[1:])
		empty := sketches[sketch.Theta, *sketch.Theta]{empty: sketch.NewTheta(entries)}
		stored := "theta" + strconv.Itoa(entries)
		if args[0].holdsSketches() {
			empty.empty, stored = sketch.NewThetaUnion(), "thetaunion"
		}
		return &Func{
			Result: Shape{Type: result}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Counts: true, IgnoresRepeats: true,
			Stored:   stored,
			NewState: func() State { return &theta{empty} },
		}, err
	}
}

// nominalEntries reads the size of a sketch from settings such as 'nominalEntries=16;samplingProbability=1'.
func nominalEntries(args []Arg) (int, error) {
	if len(args) == 0 {
		return sketch.DefaultEntries, nil
	}
	settings, err := args[0].constant("settings", format.String)
	for setting := range strings.SplitSeq(settings.Text, ";") {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.EqualFold(strings.TrimSpace(name), "nominalEntries") {
			continue
		}
		entries, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || entries < sketch.MinEntries || entries > sketch.MaxEntries {
			return 0, fmt.Errorf("nominalEntries must be from %d to %d", sketch.MinEntries, sketch.MaxEntries)
		}
		return entries, nil
	}
	return sketch.DefaultEntries, err
}

type theta struct {
	sketches[sketch.Theta, *sketch.Theta]
}

func (t *theta) Add(groups []uint32, inputs vector.Batch) error {
	if inputs[0].Type == format.Bytes {
		return t.addStored(groups, inputs[0])
	}
	eachHash(inputs[0], func(row int, hash uint64) {
		target := &t.groups[groups[row]]
		before := target.Size()
		target.Add(hash)
		t.held += target.Size() - before
	})
	return nil
}

func (t *theta) Result(dst *vector.Vector) error {
	for g := range t.groups {
		if dst.Type == format.Long {
			dst.Append(format.Value{Int: t.groups[g].Estimate()})
		} else {
			dst.Append(format.Value{Text: base64.StdEncoding.EncodeToString(t.groups[g].AppendBytes(nil))})
		}
	}
	return nil
}

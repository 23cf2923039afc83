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
		Names: []string{"distinctCountRawThetaSketch"}, Signature: "x[, settings]", MinArgs: 1, MaxArgs: 2, Bind: bindTheta,
		Doc: "A sketch of the distinct values, as base64 text, for thetaSketchUnion and its like. It is exact up to " +
			"'nominalEntries=4096' values. Its bytes are not those of Apache DataSketches.",
		Example: Example{"distinctCountRawThetaSketch(NULL)", "Z210aGV0YTEAEAAAAAAAAP//////////"},
	})
}

func bindTheta(args []Arg) (*Func, error) {
	if args[0].Type == format.Bytes {
		return nil, errSketchInput
	}
	entries, err := nominalEntries(args[1:])
	return &Func{
		Result: Shape{Type: format.String}, Partials: []Shape{{Type: format.Bytes}}, Inputs: 1, Counts: true, IgnoresRepeats: true,
		NewState: func() State { return &theta{sketches[sketch.Theta, *sketch.Theta]{empty: sketch.NewTheta(entries)}} },
	}, err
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
		dst.Append(format.Value{Text: base64.StdEncoding.EncodeToString(t.groups[g].AppendBytes(nil))})
	}
	return nil
}

// Package rollup folds rows that agree in their other columns into one, by a function for each aggregated column.
//
// A column holds the same kind of value before and after: a sum is a number and a sketch is a sketch. So rows that
// were folded can be folded again, and a query that aggregates the column gives the same answer either way.
package rollup

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// Function says how two values of a column become one.
type Function string

// The functions. The last three merge the sketches in a BYTES column.
const (
	Sum       Function = "SUM"
	Min       Function = "MIN"
	Max       Function = "MAX"
	HLL       Function = "DISTINCTCOUNTHLL"
	Theta     Function = "DISTINCTCOUNTTHETASKETCH"
	Quantiles Function = "PERCENTILETDIGEST"
)

var functionsByName = map[string]Function{
	"sum": Sum, "sumprecision": Sum, "count": Sum, "min": Min, "max": Max,
	"distinctcounthll": HLL, "distinctcountrawhll": HLL, "distinctcounthllplus": HLL, "distinctcountrawhllplus": HLL,
	"distinctcountthetasketch": Theta, "distinctcountrawthetasketch": Theta,
	"percentiletdigest": Quantiles, "percentilerawtdigest": Quantiles, "percentilekll": Quantiles, "percentilerawkll": Quantiles,
	"percentileest": Quantiles, "percentilerawest": Quantiles,
}

// ParseFunction returns the function that folds what the named aggregate has stored. Counts are folded by Sum.
func ParseFunction(name string) (Function, error) {
	f, known := functionsByName[strings.ToLower(strings.ReplaceAll(name, "_", ""))]
	if !known {
		return "", fmt.Errorf("rows cannot be rolled up by %q: use SUM, MIN, MAX, COUNT, %s, %s or %s", name, HLL, Theta, Quantiles)
	}
	return f, nil
}

// IsSketch reports whether the function's column holds sketches.
func (f Function) IsSketch() bool { return newUnions[f] != nil }

// Check says why the function cannot fold a column, if it cannot.
func (f Function) Check(field *format.Field) error {
	switch {
	case field.Multi:
		return fmt.Errorf("%s cannot roll up %s, which is multi-value", f, field.Name)
	case f == Sum && !field.Type.Numeric():
		return fmt.Errorf("%s needs a number, but %s is %s", f, field.Name, field.Type)
	case f.IsSketch() && field.Type != format.Bytes:
		return fmt.Errorf("%s keeps its sketches in a BYTES column, but %s is %s", f, field.Name, field.Type)
	}
	return nil
}

package scan

import (
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Zone returns the zone that the option timeZone names, or else UTC. Pinot has no such option.
func (s *Settings) Zone() (*time.Location, error) {
	name := s.Option("timezone")
	if name == "" || !s.Dialect.TypedTimes {
		return time.UTC, nil
	}
	return timefmt.Zone(name)
}

// Input returns an expression for a column at a position of a batch, with the meaning that it has as a time.
func (s *Settings) Input(slot int, field *format.Field) *expr.Expr {
	e := expr.Input(slot, field.Type, field.Multi)
	if !s.Dialect.TypedTimes {
		return e
	}
	return e.WithTimeFormat(field.TimeFormat)
}

// How the names start of the aggregates that, given times, give a length of time or a time.
var (
	lengthsOfTime = strings.Fields("sum minmaxrange stddev")
	pointsInTime  = strings.Fields("min max avg median percentile quantile mode anyvalue first last")
)

// Result returns an expression for a column of the plan's result, with the meaning that it has as a time.
func (p *Plan) Result(column int) *expr.Expr {
	result := expr.Input(column, p.Output[column].Type, p.Output[column].Multi)
	switch at := column - len(p.keys); {
	case at < 0:
		return result.WithTimeFormat(p.keys[column].TimeFormat())
	case !p.Grouped:
		return result.WithTimeFormat(p.selected[at].TimeFormat())
	case len(p.aggregates[at].inputs) == 0:
		return result
	}
	name, argument := p.Aggregates[column-len(p.keys)].Name, p.aggregates[column-len(p.keys)].inputs[0]
	startsWith := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case slices.ContainsFunc(lengthsOfTime, startsWith):
		return expr.AsLengthOf(result, argument, p.Scope())
	case slices.ContainsFunc(pointsInTime, startsWith):
		return expr.InUnitOf(result, argument, p.Scope())
	}
	return result
}

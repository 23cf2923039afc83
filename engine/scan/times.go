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

// inUnitOfArgument lists how the names start of the aggregates whose results are measured as their first argument is.
var inUnitOfArgument = strings.Fields("min max avg median percentile quantile mode anyvalue first last")

// Result returns an expression for a column of the plan's result, with the meaning that it has as a time.
func (p *Plan) Result(column int) *expr.Expr {
	result := expr.Input(column, p.Output[column].Type, p.Output[column].Multi)
	switch at := column - len(p.keys); {
	case at < 0:
		return result.WithTimeFormat(p.keys[column].TimeFormat())
	case !p.Grouped:
		return result.WithTimeFormat(p.selected[at].TimeFormat())
	case len(p.aggregates[at].inputs) > 0 && keepsUnit(p.Aggregates[at].Name, p.aggregates[at].inputs[0].Type):
		return expr.InUnitOf(result, p.aggregates[at].inputs[0], p.Scope())
	}
	return result
}

func keepsUnit(aggregate string, argument format.Type) bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(aggregate, prefix) }
	if startsWith("sum") || startsWith("minmaxrange") || startsWith("stddev") { // of instants these are no instants
		return argument == format.Interval
	}
	return slices.ContainsFunc(inUnitOfArgument, startsWith)
}

package scan

import (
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

// TimeFormat returns that of a column of the plan's result, unless it is an aggregate.
func (p *Plan) TimeFormat(column int) string {
	if column < len(p.keys) {
		return p.keys[column].TimeFormat()
	}
	if at := column - len(p.Output) + len(p.selected); at >= 0 {
		return p.selected[at].TimeFormat()
	}
	return ""
}

// Result returns an expression for a column of the plan's result, with the meaning that it has as a time.
func (p *Plan) Result(column int) *expr.Expr {
	if at := column - len(p.keys); at >= 0 && p.Grouped {
		return p.aggregates[at].Column(column, p.Scope())
	}
	return expr.Input(column, p.Output[column].Type, p.Output[column].Multi).WithTimeFormat(p.TimeFormat(column))
}

// Package gapfill gives each time series a row at every step of a range of time.
package gapfill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Name is the function's name in a syntax tree.
const Name = "gapfill"

const usage = "GAPFILL(time, format, start, end, bucket[, outerBucket], FILL(column, rule)..., TIMESERIESON(column, ...))"

// Fill is a checked call of GAPFILL. Columns are known by their place in the select list.
type Fill struct {
	timeColumn int
	format     timefmt.Format
	start, end int64 // milliseconds; the end is left out
	step       int64
	// outerStep is a multiple of step. Times are floored to it, so that an outer query can aggregate steps.
	outerStep int64
	series    []int
	rules     []rule // by column
}

// rule says what a column holds in a row that is made up.
type rule uint8

const (
	fillDefault  rule = iota // 0, false or empty
	fillPrevious             // what the series' latest real row held
	fillKey                  // it names the series
)

var ruleNames = map[string]rule{"FILL_DEFAULT_VALUE": fillDefault, "FILL_PREVIOUS_VALUE": fillPrevious}

// Plan checks the call of GAPFILL in a select list. types are those of the items, with the call standing for
// its first argument. now is what now() returns in the range.
func Plan(items []sql.Item, types []format.Type, now int64) (*Fill, error) {
	isCall := func(item sql.Item) bool { return item.Expr.IsCall(Name) }
	at := slices.IndexFunc(items, isCall)
	if at < 0 || slices.ContainsFunc(items[at+1:], isCall) {
		return nil, errors.New("GAPFILL must be one whole item of the select list, once")
	}
	f := &Fill{timeColumn: at, rules: make([]rule, len(items))}
	if err := f.read(items, types[at], expr.Scope{Now: now}); err != nil {
		return nil, fmt.Errorf("GAPFILL: %w", err)
	}
	return f, nil
}

func (f *Fill) read(items []sql.Item, timeType format.Type, scope expr.Scope) error {
	args := items[f.timeColumn].Expr.Args
	clauses := slices.IndexFunc(args, func(e *sql.Expr) bool { return e.IsCall("fill") || e.IsCall("timeserieson") })
	if clauses != 5 && clauses != 6 {
		return errors.New("write " + usage)
	}
	var settings []format.Value
	for _, arg := range args[1:clauses] {
		v, err := constant(arg, scope)
		if err != nil {
			return err
		}
		settings = append(settings, v)
	}
	if err := f.readRange(settings); err != nil {
		return err
	}
	if f.format.Pattern != nil && timeType == format.Timestamp {
		return errors.New("a TIMESTAMP has the format 1:MILLISECONDS:TIMESTAMP, not a pattern")
	}
	for _, clause := range args[clauses:] {
		if err := f.readClause(clause, items); err != nil {
			return err
		}
	}
	if f.series == nil {
		return errors.New("TIMESERIESON must name the columns that tell one series from another")
	}
	for _, column := range f.series {
		f.rules[column] = fillKey
	}
	return nil
}

func constant(node *sql.Expr, scope expr.Scope) (format.Value, error) {
	e, err := expr.Bind(node, scope)
	if err != nil {
		return format.Value{}, err
	}
	v, ok := e.Constant()
	if !ok || v.Null {
		return v, fmt.Errorf("%s must be a constant", node)
	}
	return v, nil
}

// readRange reads the format, start, end, bucket and perhaps outer bucket.
func (f *Fill) readRange(settings []format.Value) (err error) {
	if f.format, err = timefmt.ParseFormat(settings[0].Text); err != nil {
		return err
	}
	var errs [4]error
	f.step, errs[0] = bucketLength(settings[3].Text)
	f.outerStep, errs[1] = bucketLength(settings[len(settings)-1].Text)
	daily := f.format.Pattern != nil && f.step%millisPerDay == 0
	if daily {
		f.followWallClock(settings[1:3])
	}
	f.start, errs[2] = f.millis(settings[1])
	f.end, errs[3] = f.millis(settings[2])
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	switch span := f.end - f.start; {
	case f.end <= f.start || span < 0:
		return errors.New("the end must come after the start")
	case daily && f.clocksChange():
		return errors.New("the clocks change within the range, so its days differ in length: use a pattern without Z or z")
	case span%f.step != 0:
		return fmt.Errorf("the range must be a whole number of buckets of %s", settings[3].Text)
	case f.outerStep%f.step != 0:
		return errors.New("the outer bucket must be a whole number of buckets")
	}
	return nil
}

const millisPerDay = 24 * 60 * 60 * 1000

// followWallClock makes all times those that the zone's clocks show, if the pattern allows it. Steps of 24 hours
// would miss midnight once the clocks have changed. Instants among the bounds are converted.
func (f *Fill) followWallClock(bounds []format.Value) {
	wall := f.format.Pattern.WallClock()
	if wall == nil {
		return
	}
	for i, bound := range bounds {
		if bound.Type == format.Timestamp {
			_, offset := time.UnixMilli(bound.Int).In(f.format.Pattern.Zone()).Zone()
			bounds[i].Int += int64(offset) * 1000
		}
	}
	f.format.Pattern = wall
}

func (f *Fill) clocksChange() bool {
	_, change := time.UnixMilli(f.start).In(f.format.Pattern.Zone()).ZoneBounds()
	return !change.IsZero() && change.UnixMilli() < f.end
}

func bucketLength(spec string) (int64, error) {
	size, err := timefmt.ParseGranularity(spec)
	if err == nil && size.Millis() == 0 {
		err = fmt.Errorf("the bucket %s has no fixed length: use WEEKS or a smaller unit", spec)
	}
	return size.Millis(), err
}

// millis returns the time that a value stands for.
func (f *Fill) millis(v format.Value) (int64, error) {
	switch v.Type {
	case format.Timestamp:
		return v.Int, nil
	case format.String:
		return f.format.Parse(v.Text)
	}
	n, err := expr.Convert(v, format.Long)
	if err != nil {
		return 0, err
	}
	return f.format.ToMillis(n.Int)
}

func (f *Fill) readClause(clause *sql.Expr, items []sql.Item) error {
	switch {
	case clause.IsCall("timeserieson"):
		for _, arg := range clause.Args {
			column, err := f.column(arg, items)
			if err != nil {
				return err
			}
			f.series = append(f.series, column)
		}
		return nil
	case !clause.IsCall("fill") || len(clause.Args) != 2:
		return errors.New("write " + usage)
	}
	column, err := f.column(clause.Args[0], items)
	if err != nil {
		return err
	}
	var known bool
	f.rules[column], known = ruleNames[strings.ToUpper(clause.Args[1].Value.Text)]
	if !known {
		return fmt.Errorf("the rule %s must be 'FILL_PREVIOUS_VALUE' or 'FILL_DEFAULT_VALUE'", clause.Args[1])
	}
	return nil
}

// column finds the selected item that e names, by its alias or by being the same.
func (f *Fill) column(e *sql.Expr, items []sql.Item) (int, error) {
	at := slices.IndexFunc(items, func(item sql.Item) bool { return e.Kind == sql.Column && item.Alias == e.Name })
	if at < 0 {
		at = slices.IndexFunc(items, func(item sql.Item) bool {
			if e.Kind == sql.Column && item.Expr.Kind == sql.Column {
				return strings.EqualFold(item.Expr.Name, e.Name)
			}
			return item.Expr.String() == e.String()
		})
	}
	if at < 0 || at == f.timeColumn {
		return 0, fmt.Errorf("%s must be another item of the select list", e)
	}
	return at, nil
}

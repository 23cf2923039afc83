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
	column     format.Field // of the times
	format     timefmt.Format
	// days is the zone on whose clocks steps of whole days are counted. The range and the samples are on those clocks.
	days       *time.Location
	start, end int64 // milliseconds; the end is left out
	step       int64
	// outerStep is a multiple of step. Times are floored to it, so that an outer query can aggregate steps.
	outerStep int64
	series    []int
	rules     []rule // by column
	// standard refuses a row between two steps, and leaves null where there is no previous value. Pinot drops that
	// row, and fills in 0.
	standard bool
}

// rule says what a column holds in a row that is made up.
type rule uint8

const (
	fillDefault  rule = iota // 0, false or empty
	fillPrevious             // what the series' latest real row held
	fillKey                  // it names the series
)

var ruleNames = map[string]rule{"FILL_DEFAULT_VALUE": fillDefault, "FILL_PREVIOUS_VALUE": fillPrevious}

// Plan checks the call of GAPFILL in a select list. columns are those of the items, with the call standing for
// its first argument.
func Plan(items []sql.Item, columns []format.Field, scope expr.Scope) (*Fill, error) {
	isCall := func(item sql.Item) bool { return item.Expr.IsCall(Name) }
	at := slices.IndexFunc(items, isCall)
	if at < 0 || slices.ContainsFunc(items[at+1:], isCall) {
		return nil, errors.New("GAPFILL must be one whole item of the select list, once")
	}
	f := &Fill{timeColumn: at, column: columns[at], days: time.UTC, rules: make([]rule, len(items))}
	f.standard = scope.Dialect.StandardClauses
	if err := f.read(items, scope); err != nil {
		return nil, fmt.Errorf("GAPFILL: %w", err)
	}
	return f, nil
}

func (f *Fill) read(items []sql.Item, scope expr.Scope) error {
	args := items[f.timeColumn].Expr.Args
	clauses := slices.IndexFunc(args, func(e *sql.Expr) bool { return e.IsCall("fill") || e.IsCall("timeserieson") })
	if clauses != 5 && clauses != 6 {
		return errors.New("write " + usage)
	}
	var settings []*expr.Expr
	for _, arg := range args[1:clauses] {
		v, err := constant(arg, scope)
		if err != nil {
			return err
		}
		settings = append(settings, v)
	}
	if err := f.readRange(settings, cmp.Or(scope.Zone, time.UTC)); err != nil {
		return err
	}
	if err := f.checkColumn(); err != nil {
		return err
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

func constant(node *sql.Expr, scope expr.Scope) (*expr.Expr, error) {
	e, err := expr.Bind(node, scope)
	if err != nil {
		return nil, err
	}
	v, ok := e.Constant()
	if !ok || v.Null {
		return nil, fmt.Errorf("%s must be a constant", node)
	}
	return e, nil
}

func textOf(constant *expr.Expr) string {
	v, _ := constant.Constant()
	return v.Text
}

// readRange reads the format, start, end, bucket and perhaps outer bucket.
func (f *Fill) readRange(settings []*expr.Expr, zone *time.Location) (err error) {
	if f.format, err = timefmt.ParseFormat(textOf(settings[0])); err != nil {
		return err
	}
	var errs [4]error
	f.step, errs[0] = bucketLength(textOf(settings[3]))
	f.outerStep, errs[1] = bucketLength(textOf(settings[len(settings)-1]))
	daily := f.format.Pattern != nil && f.step%millisPerDay == 0
	if daily {
		f.followWallClock(settings[1:3])
	}
	if f.step%millisPerDay == 0 && f.holdsInstants() {
		f.days = zone
	}
	f.start, errs[2] = f.bound(settings[1], zone)
	f.end, errs[3] = f.bound(settings[2], zone)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	switch span := f.end - f.start; {
	case f.end <= f.start || span < 0:
		return errors.New("the end must come after the start")
	case daily && f.clocksChange():
		return errors.New("the clocks change within the range, so its days differ in length: use a pattern without Z or z")
	case span%f.step != 0:
		return fmt.Errorf("the range must be a whole number of buckets of %s", textOf(settings[3]))
	case f.outerStep%f.step != 0:
		return errors.New("the outer bucket must be a whole number of buckets")
	}
	return nil
}

const millisPerDay = 24 * 60 * 60 * 1000

// followWallClock makes all times those that the zone's clocks show, if the pattern allows it. Steps of 24 hours
// would miss midnight once the clocks have changed. Instants among the bounds are converted.
func (f *Fill) followWallClock(bounds []*expr.Expr) {
	wall := f.format.Pattern.WallClock()
	if wall == nil {
		return
	}
	for i, bound := range bounds {
		if v, _ := bound.Constant(); expr.IsInstant(v.Type, bound.TimeFormat()) {
			shown := timefmt.ToWall(v.Time().UnixMilli(), f.format.Pattern.Zone())
			bounds[i] = expr.Constant(format.Value{Type: format.Timestamp, Int: shown})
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

func (f *Fill) readClause(clause *sql.Expr, items []sql.Item) error {
	switch {
	case clause.IsCall("timeserieson"):
		for _, arg := range clause.Args {
			column, err := f.item(arg, items)
			if err != nil {
				return err
			}
			f.series = append(f.series, column)
		}
		return nil
	case !clause.IsCall("fill") || len(clause.Args) != 2:
		return errors.New("write " + usage)
	}
	column, err := f.item(clause.Args[0], items)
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

// item finds the selected item that e names, by its alias or by being the same.
func (f *Fill) item(e *sql.Expr, items []sql.Item) (int, error) {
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

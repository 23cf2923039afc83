package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// A date or timestamp of Avro or Parquet is both a time and a count of its unit. Pinot's transforms see the count, so
// its configs say us / 1000 or fromEpochDays(day). A function that wants milliseconds, such as year(us), can only mean
// the time. So a field is its count wherever it is not plainly used as a time.

var (
	comparisons = []string{sql.Equal, sql.NotEqual, sql.Less, sql.LessEqual, sql.Greater, sql.GreaterEqual, sql.Between, sql.In}
	arithmetic  = []string{sql.Plus, sql.Minus, sql.Times, sql.Divide, sql.Modulo, "add", "sub", "mult", "div"}
	choices     = []string{"coalesce", "nullif", "least", "greatest", sql.Case, "casewhen"}

	timeFunctions = strings.Fields(`extract year yearofweek yow quarter month monthofyear week weekofyear dayofyear doy dayofmonth day
		dayofweek dow hour minute second millisecond timestampadd dateadd timestampdiff datediff totimestamp fromtimestamp
		todatetime toiso8601 datepart timebucket datebin attimezone`)
)

// findTimeUses adds the columns under node that are used as times. isTime says whether node itself is.
func findTimeUses(node *sql.Expr, isTime bool, uses map[*sql.Expr]bool) {
	if node.Kind == sql.Column {
		uses[node] = isTime
	}
	if !slices.Contains(choices, node.Name) {
		isTime = takesTimes(node)
	}
	for _, arg := range node.Args {
		findTimeUses(arg, isTime, uses)
	}
}

func takesTimes(call *sql.Expr) bool {
	switch name := call.Name; {
	case slices.Contains(comparisons, name):
		return slices.ContainsFunc(call.Args, spellsTime)
	case name == sql.Cast:
		return hasText(call.Args, "TIMESTAMP", "DATE")
	case name == "datetrunc":
		return len(call.Args) < 3 || hasText(call.Args[2:3], "MILLISECONDS")
	case name == "timeconvert" || name == "datetimeconvert":
		return len(call.Args) > 1 && hasText(call.Args[1:2], "MILLISECONDS", "TIMESTAMP")
	default:
		return strings.HasPrefix(name, "toepoch") || slices.Contains(timeFunctions, name)
	}
}

// spellsTime reports whether an operand that a time is compared with stands for a time, rather than a count.
func spellsTime(operand *sql.Expr) bool {
	if operand.Kind == sql.Call {
		return !slices.Contains(arithmetic, operand.Name)
	}
	return operand.Kind == sql.Literal && operand.Value.Type == format.String
}

// hasText reports whether one of the arguments is a literal that holds one of the words.
func hasText(args []*sql.Expr, words ...string) bool {
	return slices.ContainsFunc(args, func(arg *sql.Expr) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToUpper(arg.Value.Text), word) })
	})
}

// scalesCount reports whether a transform is Pinot's idiom for dividing a count by 1000: toEpochSeconds(us), into a
// column that counts something finer than seconds.
func scalesCount(tree *sql.Expr, target *column) bool {
	return tree.Name == "toepochseconds" && target != nil && target.HoldsTimes() &&
		target.Time.Pattern == nil && target.Time.Step.Unit < timefmt.Seconds
}

// fromTimestampMessage reads a google.protobuf.Timestamp that has reached a column of times by flattening or renaming.
func (r *Rows) fromTimestampMessage(c *column, v *decode.Value) (format.Value, error) {
	members := maps.Collect(r.Record.Members(v.Text))
	seconds, hasSeconds := new(members["seconds"]).Whole()
	nanos, hasNanos := new(members["nanos"]).Whole()
	if !hasSeconds || !hasNanos || len(members) > 2 {
		return c.null, fmt.Errorf("%.80s is an object, but the column holds times", v.Text)
	}
	instant := decode.TimestampValue(seconds, nanos)
	return r.convertType(c, &instant)
}

package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/rollup"
	"github.com/gamaydb/gamay/internal/sql"
)

// Aggregation is a column that holds an aggregate of the records which agree in the other columns.
type Aggregation struct {
	Column   string
	Function rollup.Function
	// Expression gives the aggregate of a single record.
	*Expression
}

// sketchMakers names the scalar function that makes a sketch of one value.
var sketchMakers = map[rollup.Function]string{
	rollup.HLL: "tohll", rollup.Theta: "tothetasketch", rollup.Quantiles: "topercentilesketch",
}

func (in *Ingestion) readAggregations(root *object, rules dialect.Dialect) {
	const key = "aggregationFunction"
	in.sumMetrics = root.child("tableIndexConfig").flag("aggregateMetrics", false)
	for _, o := range root.child("ingestionConfig").children("aggregationConfigs") {
		a := Aggregation{Column: o.required("columnName")}
		o.required(key)
		if slices.ContainsFunc(in.Aggregations, func(earlier Aggregation) bool { return earlier.Column == a.Column }) {
			o.fail("columnName", "%s already has an aggregation", a.Column)
		}
		a.Expression = readExpression(o, key, rules)
		if a.Expression == nil {
			return
		}
		var err error
		a.Function, a.Tree, err = ofOneRecord(a.Tree)
		if err != nil {
			o.fail(key, "%v", err)
		}
		in.Aggregations = append(in.Aggregations, a)
	}
}

// ofOneRecord returns how an aggregate's results are folded, and an expression for its result over one record.
func ofOneRecord(call *sql.Expr) (rollup.Function, *sql.Expr, error) {
	if call.Kind != sql.Call || len(call.Args) == 0 || call.Distinct || call.Filter != nil || call.Modifiers != nil {
		return "", nil, errors.New("must be a plain call of an aggregate, such as SUM(price) or COUNT(*)")
	}
	f, err := rollup.ParseFunction(call.Name)
	if err != nil {
		return "", nil, err
	}
	value, settings := call.Args[0], call.Args[1:]
	switch {
	case call.Name == "count" && value.Kind == sql.Star:
		return f, longLiteral(1), nil
	case value.Kind == sql.Star:
		return "", nil, errors.New("only COUNT takes *")
	case f == rollup.Quantiles && len(settings) > 0:
		settings = settings[1:] // the sketch serves for any percent
	case len(settings) > 0 && !f.IsSketch() && call.Name != "sumprecision":
		return "", nil, fmt.Errorf("%s takes one argument", call.Name)
	}
	switch {
	case f.IsSketch():
		return f, callOf(sketchMakers[f], append([]*sql.Expr{value}, settings...)...), nil
	case call.Name == "count":
		return f, callOf(sql.Case, callOf(sql.IsNull, value), longLiteral(0), longLiteral(1)), nil
	}
	return f, value, nil
}

func callOf(name string, args ...*sql.Expr) *sql.Expr {
	return &sql.Expr{Kind: sql.Call, Name: name, Args: args}
}

func longLiteral(n int64) *sql.Expr {
	return &sql.Expr{Kind: sql.Literal, Value: format.Value{Type: format.Long, Int: n}}
}

// Rollup returns the function of each column by which the table's rows are folded, or nil if they are kept as they came.
func (t *Table) Rollup(schema *Schema) map[string]rollup.Function {
	if !t.RollsUp() {
		return nil
	}
	functions := map[string]rollup.Function{}
	for _, field := range schema.Fields {
		if t.Ingestion.sumMetrics && field.Role == format.Metric {
			functions[field.Name] = rollup.Sum
		}
	}
	for _, a := range t.Ingestion.Aggregations {
		functions[a.Column] = a.Function
	}
	return functions
}

// RollsUp reports whether the table has aggregationConfigs or aggregateMetrics.
func (t *Table) RollsUp() bool { return t.Ingestion.sumMetrics || len(t.Ingestion.Aggregations) > 0 }

func (v *validator) rollup(t *Table) {
	const settings = "aggregationConfigs and aggregateMetrics"
	functions := t.Rollup(v.schema)
	switch {
	case functions == nil:
		return
	case t.Type != Realtime:
		v.failf("%s roll up the rows of a stream: give an offline table a MergeRollupTask", settings)
	case t.Keyed():
		v.failf("%s cannot be used with upsert or dedup, which need each row as it came", settings)
	case len(functions) == 0:
		v.failf("aggregateMetrics needs metricFieldSpecs in the schema, or else it would only drop rows")
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		v.aggregated(t, name, functions[name])
	}
	for _, field := range v.schema.Fields {
		if field.Role == format.Metric && functions[field.Name] == "" {
			v.failf("the metric %s needs an entry in aggregationConfigs, or else its sums would miss the rows that are folded", field.Name)
		}
	}
	for _, a := range t.Ingestion.Aggregations {
		if err := a.check(); err != nil {
			v.failf("the aggregation of %s: %v", a.Column, err)
		}
	}
}

func (v *validator) aggregated(t *Table, name string, f rollup.Function) {
	v.column("aggregationConfigs", name, isAny)
	field := v.schema.Field(name)
	if field == nil {
		return
	}
	if err := f.Check(&field.Field); err != nil {
		v.failf("%v", err)
	}
	if f.IsSketch() && field.MaxLength > 0 {
		v.failf("the maxLengthExceedStrategy of %s would damage its sketches", name)
	}
	if name == t.TimeColumn {
		v.failf("the time column %s cannot be aggregated: round it with a transform", name)
	}
}

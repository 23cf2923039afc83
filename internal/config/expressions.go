package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Expression is a transform or a filter.
type Expression struct {
	Tree    *sql.Expr
	Dialect dialect.Dialect
	// Inputs names the fields that it reads. They are a source's, and need not be columns.
	Inputs []string
}

// Transform computes a field for the records that lack it.
type Transform struct {
	Column string
	*Expression
}

// unrepeatable lists the functions whose results would differ between replicas.
var unrepeatable = []string{"rand", "random", "uuid"}

var groovyCall = regexp.MustCompile(`(?i)^\s*groovy\s*\(`)

// readExpression returns nil if key is absent.
func readExpression(o *object, key string, d dialect.Dialect) *Expression {
	text := o.text(key)
	if groovyCall.MatchString(text) {
		o.fail(key, "Groovy is not supported: write the expression in SQL, with CASE and the built-in functions")
	}
	if text == "" || o.doc.err != nil {
		return nil
	}
	tree, err := sql.ParseExprIn(text, d)
	if err != nil {
		o.fail(key, "%v", err)
		return nil
	}
	e := &Expression{Tree: tree, Dialect: d}
	sql.Walk(tree, func(node *sql.Expr) bool {
		switch {
		case node.Kind == sql.Column && !slices.Contains(e.Inputs, FieldName(node)):
			e.Inputs = append(e.Inputs, FieldName(node))
		case node.Kind == sql.Call && slices.Contains(unrepeatable, node.Name):
			o.fail(key, "%s() would give each replica other rows", node.Name)
		}
		return true
	})
	return e
}

// FieldName returns the field that a column in an expression names. A flattened one has dots in its name.
func FieldName(column *sql.Expr) string {
	if column.Qualifier != "" {
		return column.Qualifier + "." + column.Name
	}
	return column.Name
}

// check reports a mistake that no record could avoid. The types of the inputs are only known record by record,
// so it looks for any choice of null or array among them that makes sense.
func (e *Expression) check() error {
	const maxArrays = 8
	var first error
	for arrays := range 1 << min(len(e.Inputs), maxArrays) {
		_, err := expr.Bind(e.Tree, expr.Scope{Dialect: e.Dialect, NullHandling: true, Resolve: func(node *sql.Expr) (*expr.Expr, error) {
			if node.Kind != sql.Column {
				return nil, nil
			}
			if i := slices.Index(e.Inputs, FieldName(node)); arrays>>i&1 == 1 {
				return expr.Input(i, format.String, true), nil
			}
			return expr.Constant(format.Value{Null: true}), nil
		}})
		if err == nil {
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// Transforms returns those of the table and of its schema, each after the ones whose results it reads.
func (t *Table) Transforms(schema *Schema) ([]Transform, error) {
	waiting := slices.Clone(t.Ingestion.transforms)
	computes := func(column string) bool {
		return slices.ContainsFunc(waiting, func(other Transform) bool { return other.Column == column })
	}
	for _, field := range schema.Fields {
		if field.transform != nil && !computes(field.Name) {
			waiting = append(waiting, Transform{field.Name, field.transform})
		}
	}
	var ordered []Transform
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(next Transform) bool { return !slices.ContainsFunc(next.Inputs, computes) })
		if i < 0 {
			return nil, fmt.Errorf("the transform of %s needs its own result, or that of others which need each other's", waiting[0].Column)
		}
		ordered = append(ordered, waiting[i])
		waiting = slices.Delete(waiting, i, i+1)
	}
	return ordered, nil
}

func (v *validator) expressions(t *Table) {
	transforms, err := t.Transforms(v.schema)
	if err != nil {
		v.failf("%v", err)
	}
	var read []string
	if filter := t.Ingestion.Filter; filter != nil {
		read = slices.Clone(filter.Inputs)
		if err := filter.check(); err != nil {
			v.failf("filterFunction: %v", err)
		}
	}
	for _, a := range t.Ingestion.Aggregations {
		read = append(read, a.Inputs...)
	}
	for _, transform := range slices.Backward(transforms) {
		if err := transform.check(); err != nil {
			v.failf("the transform of %s: %v", transform.Column, err)
		}
		if !slices.Contains(read, transform.Column) {
			v.column("transformConfigs", transform.Column, isAny)
		}
		read = append(read, transform.Inputs...)
	}
}

var clockFunctions = []string{"now", "ago", "currenttimestamp", "currentdate", "today"}

// ReadsClock reports whether a node of an expression gives the time of its record, which no constant can stand for.
func ReadsClock(node *sql.Expr) bool {
	return node.Kind == sql.Call && slices.Contains(clockFunctions, node.Name)
}

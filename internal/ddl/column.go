package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// sections holds the list of a schema that each fieldType goes in.
var sections = map[string]string{"DIMENSION": "dimensionFieldSpecs", "METRIC": "metricFieldSpecs", "DATE_TIME": "dateTimeFieldSpecs"}

// FieldSpec returns a column's entry in a schema, and the key of the list that it goes in. See also [Transform].
func FieldSpec(c sql.ColumnDefinition) (section string, spec map[string]any, err error) {
	spec = object{"name": c.Name, "dataType": c.Type.String(), "fieldType": "DIMENSION"}
	switch {
	case c.Metric && c.TimeFormat != "":
		return "", nil, fmt.Errorf("column %s cannot both be a METRIC and have the FORMAT of a time", c.Name)
	case c.Metric:
		spec["fieldType"] = "METRIC"
	case c.Type.IsTime() && c.TimeFormat != "":
		return "", nil, fmt.Errorf("column %s is a %s, which needs no FORMAT", c.Name, c.Type)
	case c.Type.IsTime() && !c.Multi, c.TimeFormat != "":
		spec["fieldType"], spec["format"] = "DATE_TIME", cmp.Or(c.TimeFormat, "TIMESTAMP")
		spec["granularity"] = "1:MILLISECONDS"
	}
	if c.Multi {
		spec["singleValueField"] = false
	}
	if c.NotNull {
		spec["required"] = true
	}
	if c.MaxLength > 0 {
		spec["maxLength"], spec["maxLengthExceedStrategy"] = c.MaxLength, string(config.RejectRow)
	}
	if c.Default != nil && !varies(c.Default) {
		if err := setDefault(spec, c); err != nil {
			return "", nil, fmt.Errorf("the DEFAULT of column %s: %w", c.Name, err)
		}
	}
	return sections[fmt.Sprint(spec["fieldType"])], spec, nil
}

// varies reports whether an expression can differ from row to row.
func varies(e *sql.Expr) (found bool) {
	sql.Walk(e, func(node *sql.Expr) bool {
		found = found || node.Kind == sql.Column || config.ReadsClock(node)
		return !found
	})
	return found
}

// Constant returns the value, as one row, of an expression of the standard dialect that reads no column.
func Constant(e *sql.Expr) (*vector.Vector, error) {
	scope := expr.Scope{Dialect: dialect.Standard, NullHandling: true}
	scope.Resolve = func(node *sql.Expr) (*expr.Expr, error) {
		if node.Kind != sql.Call && node.Kind != sql.Literal {
			return nil, errors.New("it cannot hold a subquery")
		}
		return nil, nil
	}
	bound, err := expr.Bind(e, scope)
	if err != nil {
		return nil, err
	}
	return expr.NewEvaluator(bound).Eval(nil, 1)
}

func setDefault(spec object, c sql.ColumnDefinition) error {
	result, err := Constant(Cast(c.Default, c.Type.String()))
	switch {
	case err != nil || result.IsNull(0):
		return err
	case c.Multi || result.Multi:
		return errors.New("only a column of single values can have one")
	}
	spec["defaultNullValue"] = string(expr.AppendText(nil, result.Value(0)))
	return nil
}

// Transform returns the expression, in the standard dialect, that computes a column where a row lacks it. It is empty
// if there is none. unknown names a field that it reads, but that is not among columns.
func Transform(c sql.ColumnDefinition, columns []format.Field) (text, unknown string, err error) {
	text = c.Generated
	switch {
	case text != "" && c.Default != nil:
		return "", "", fmt.Errorf("column %s cannot have both a DEFAULT and an expression", c.Name)
	case c.Default != nil && varies(c.Default):
		text = c.Default.String()
	case text == "":
		return "", "", nil
	}
	tree, err := sql.ParseExpr(text)
	if err != nil {
		return "", "", fmt.Errorf("the expression of column %s: %w", c.Name, err)
	}
	inputs := typedInputs{columns: &format.Schema{Fields: columns}, target: c.Name, edits: map[sql.Pos]string{}}
	typed, _ := sql.Rewrite(tree, inputs.replace)
	if typed != tree {
		text = splice(text, inputs.edits, typed)
	}
	return text, inputs.unknown, nil
}

// typedInputs gives a transform the meaning that it has in a query. A transform sees the fields of a record, whose names
// keep their case and whose times may be numbers or texts.
type typedInputs struct {
	columns *format.Schema
	target  string
	unknown string
	edits   map[sql.Pos]string // the text of each replacement
}

func (t *typedInputs) replace(node *sql.Expr) (*sql.Expr, error) {
	if node.IsCall(sql.Cast) && len(node.Args) == 2 {
		input, kind := t.input(node.Args[0])
		if input == node.Args[0] && kind.IsTime() && kind.String() == node.Args[1].Value.Text {
			return node, nil
		}
	}
	input, kind := t.input(node)
	switch {
	case kind.IsTime():
		t.edits[node.Pos] = "CAST(" + input.String() + " AS " + kind.String() + ")"
		return Cast(input, kind.String()), nil
	case input != nil && input != node:
		t.edits[node.Pos] = input.String()
	}
	return input, nil
}

// input returns node as the record names it, and the type that it is meant to have. It is nil if node is no input.
func (t *typedInputs) input(node *sql.Expr) (*sql.Expr, format.Type) {
	if node.IsCall("now") || node.IsCall("currenttimestamp") {
		return node, format.Timestamp
	}
	if node.Kind != sql.Column {
		return nil, 0
	}
	name := config.FieldName(node)
	i := t.columns.Index(name)
	if i < 0 || name != t.target && strings.EqualFold(name, t.target) { // which can only mean the source's spelling
		t.unknown = name
		return node, 0
	}
	column := t.columns.Fields[i]
	if column.Name != name {
		node = &sql.Expr{Kind: sql.Column, Name: column.Name}
	}
	if column.Multi {
		return node, 0
	}
	return node, column.Type
}

// Cast returns the tree of CAST(x AS typeName).
func Cast(x *sql.Expr, typeName string) *sql.Expr {
	name := &sql.Expr{Kind: sql.Literal, Value: format.Value{Type: format.String, Text: typeName}}
	return &sql.Expr{Kind: sql.Call, Name: sql.Cast, Pos: x.Pos, Args: []*sql.Expr{x, name}}
}

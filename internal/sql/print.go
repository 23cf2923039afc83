package sql

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// String returns SQL that parses back to an equal tree, so two expressions are alike if their strings are.
// A literal of a type that SQL cannot spell, such as a TIMESTAMP or a small LONG, comes back as a cast.
func (e *Expr) String() string {
	var p printer
	p.expr(e)
	return p.String()
}

// String returns SQL that parses back to an equal query.
func (q *Query) String() string {
	var p printer
	p.query(q)
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) quoted(quote, text string) {
	p.write(quote, strings.ReplaceAll(text, quote, quote+quote), quote)
}

// specialWords are no keywords, but mean something else than a name in some places.
var specialWords = []string{"recursive", "exists", "ilike", "current_date", "current_timestamp", "localtimestamp"}

func (p *printer) name(name string) {
	if name == "" || isDigit(name[0]) || wordLength(name) < len(name) || among(reservedWords, name) ||
		among(clauseWords, name) || slices.Contains(specialWords, strings.ToLower(name)) {
		p.quoted(`"`, name)
	} else {
		p.write(name)
	}
}

// join prints items between separators, after a prefix if there are any.
func join[T any](p *printer, prefix, separator string, items []T, item func(T)) {
	for _, it := range items {
		p.write(prefix)
		item(it)
		prefix = separator
	}
}

func (p *printer) expr(e *Expr) {
	if e.Qualifier != "" {
		p.name(e.Qualifier)
		p.write(".")
	}
	switch e.Kind {
	case Column:
		p.name(e.Name)
	case Star:
		p.write("*")
	case Subquery:
		p.enclosed(e.Query)
	case Parameter:
		p.write("$", strconv.Itoa(int(e.ID)))
	case Literal:
		p.literal(e)
	case Call:
		p.call(e)
	}
}

var symbols = map[string]string{
	Equal: "=", NotEqual: "!=", Less: "<", LessEqual: "<=", Greater: ">", GreaterEqual: ">=",
	Plus: "+", Minus: "-", Times: "*", Divide: "/", Modulo: "%", Concatenate: "||",
}

// hasOperator reports whether e can be printed with its operator. Any call can be printed by its quoted name.
func hasOperator(e *Expr) bool {
	if !e.IsCall(e.Name) {
		return false
	}
	for _, arg := range e.Args {
		if arg.Kind == Star || (e.Name == And || e.Name == Or) && arg.IsCall(e.Name) {
			return false
		}
	}
	switch n := len(e.Args); e.Name {
	case And, Or:
		return n >= 2
	case In:
		return n >= 2 && n <= MaxInList+1
	case Not, IsNull:
		return n == 1
	case Between:
		return n == 3
	case Like, ILike:
		return n == 2
	default:
		return n == 2 && symbols[e.Name] != ""
	}
}

func (p *printer) operand(e *Expr) {
	if !hasOperator(e) {
		p.expr(e)
		return
	}
	p.write("(")
	p.expr(e)
	p.write(")")
}

func (p *printer) call(e *Expr) {
	switch {
	case e.IsCall(Exists):
		p.write("EXISTS ")
		p.expr(e.Args[0])
		return
	case e.IsCall(Row):
		p.enclosedList(e.Args)
		return
	case e.IsCall(Any):
		p.write("(")
		p.operand(e.Args[0])
		p.write(" ", symbols[e.Args[1].Value.Text], " ANY ")
		p.expr(e.Args[2])
		p.write(")")
		return
	}
	if !hasOperator(e) {
		p.function(e)
		return
	}
	if e.Name == Not {
		p.write("NOT ")
	}
	p.operand(e.Args[0])
	switch rest := e.Args[1:]; e.Name {
	case And, Or, Like, ILike:
		word := " " + strings.ToUpper(e.Name) + " "
		join(p, word, word, rest, p.operand)
	case Between:
		join(p, " BETWEEN ", " AND ", rest, p.operand)
	case In:
		join(p, " IN (", ", ", rest, p.expr)
		p.write(")")
	case IsNull:
		p.write(" IS NULL")
	default:
		join(p, " "+symbols[e.Name]+" ", "", rest, p.operand)
	}
}

func (p *printer) function(e *Expr) {
	if specialArguments[e.Name] != nil || slices.Contains([]string{"any", "some", "all", "row", "array"}, e.Name) {
		p.quoted(`"`, e.Name)
	} else {
		p.name(e.Name)
	}
	p.write("(")
	if e.Distinct {
		p.write("DISTINCT ")
	}
	join(p, "", ", ", e.Args, p.expr)
	if e.Modifiers != nil {
		join(p, " ORDER BY ", ", ", e.Modifiers.OrderBy, p.order)
	}
	p.write(")")
	if e.Filter != nil {
		p.write(" FILTER (WHERE ")
		p.expr(e.Filter)
		p.write(")")
	}
	p.modifiers(e.Modifiers)
}

func (p *printer) literal(e *Expr) {
	switch v := e.Value; {
	case e.Digits != "":
		p.write(e.Digits)
	case v.Type == 0:
		p.write("NULL")
	case v.Null:
		p.write("CAST(NULL AS ", v.Type.String(), ")")
	case v.Type == format.String:
		p.quoted("'", v.Text)
	case v.Type == format.Bytes:
		p.write("X'", literalText(v), "'")
	case v.Type == format.Boolean, v.Type == format.Int, v.Type == format.Long && v.Int != int64(int32(v.Int)),
		v.Type == format.Double && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0):
		p.write(literalText(v))
	default:
		p.write("CAST(")
		p.quoted("'", literalText(v))
		p.write(" AS ", v.Type.String(), ")")
	}
}

func literalText(v format.Value) string {
	switch {
	case v.Null || v.Type == 0:
		return "null"
	case v.Type == format.Boolean:
		return strconv.FormatBool(v.Int != 0)
	case v.Type.Kind() == format.KindInt:
		return string(format.AppendScaled(nil, v.Int, v.Type.Scale()))
	case v.Type.Kind() == format.KindFloat:
		return string(AppendFloat(nil, v.Float, 64))
	case v.Type == format.Bytes:
		return hex.EncodeToString([]byte(v.Text))
	case v.Type == format.BigDecimal:
		text, _ := format.DecodeDecimal(v.Text) // damaged bytes give no text, which no cast accepts
		return text
	}
	return v.Text
}

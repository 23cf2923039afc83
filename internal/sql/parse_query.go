package sql

import (
	"maps"
	"math"
	"strconv"
	"strings"
)

func (p *parser) statement() *Statement {
	s, set := new(Statement), map[string]string{}
	for {
		switch {
		case p.at(";") || p.token.kind == endToken && s.Query != nil:
		case p.take("SET"):
			p.option(set)
		case s.Query != nil:
			fail(p.token.pos, "a request may hold only one query")
		default:
			p.queryStatement(s)
		}
		if !p.take(";") || p.token.kind == endToken && s.Query != nil {
			break
		}
	}
	if s.Query == nil {
		p.expected("; and a query")
	}
	maps.Copy(s.Options, set)
	return s
}

func (p *parser) queryStatement(s *Statement) {
	s.Explain = p.take("EXPLAIN")
	if s.Explain && p.take("PLAN") {
		p.expect("FOR")
	}
	s.Query, s.Options = p.query(), map[string]string{}
	checkQueryDepth(s.Query, 0, Pos{1, 1})
	for p.take("OPTION") {
		p.expect("(")
		for p.option(s.Options); p.take(","); {
			p.option(s.Options)
		}
		p.expect(")")
	}
}

// option reads key = value. A value without quotes runs up to the next separator.
func (p *parser) option(options map[string]string) {
	key := p.dottedName()
	p.expect("=")
	atSeparator := func() bool { return p.token.kind == endToken || p.at(";") || p.at(",") || p.at(")") }
	if atSeparator() {
		p.expected("a value")
	}
	first := p.next()
	value := first.text
	for first.kind != stringToken && !atSeparator() {
		if p.at("SELECT") || p.at("SET") {
			p.expected(";")
		}
		value = p.lexer.text[first.offset:p.lexer.offset]
		p.next()
	}
	options[strings.ToLower(key)] = value
}

func (p *parser) dottedName() string {
	var name strings.Builder
	for name.WriteString(p.name()); p.take("."); name.WriteString(p.name()) {
		name.WriteByte('.')
	}
	return name.String()
}

func (p *parser) atQuery() bool { return p.at("SELECT") || p.at("WITH") }

func (p *parser) query() *Query {
	p.descend()
	defer p.ascend()
	var with []NamedQuery
	if p.take("WITH") {
		if p.at("RECURSIVE") {
			fail(p.token.pos, "WITH RECURSIVE is not supported")
		}
		with = list(p, p.namedQuery)
	}
	q := p.union()
	surrounded := with != nil || p.at("ORDER") || p.at("LIMIT") || p.at("OFFSET") || p.at("FETCH")
	if surrounded && (q.With != nil || q.OrderBy != nil || q.Limit >= 0 || q.Offset > 0) {
		// The query in parentheses has such clauses of its own, which apply first.
		q = &Query{Select: []Item{{Expr: p.node(Star, p.token.pos)}}, From: &From{Query: q, Pos: p.token.pos}, Limit: -1}
	}
	if with != nil {
		q.With = with
	}
	if p.take("ORDER") {
		p.expect("BY")
		q.OrderBy = list(p, p.order)
	}
	p.limit(q)
	return q
}

func (p *parser) namedQuery() NamedQuery {
	named := NamedQuery{Name: p.name()}
	if p.take("(") {
		named.Columns = list(p, p.name)
		p.expect(")")
	}
	p.expect("AS")
	named.Query = p.enclosedQuery()
	return named
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) union() *Query {
	q := p.branch()
	if p.at("UNION") {
		q = &Query{Union: []*Query{q}, Limit: -1}
	}
	for p.at("UNION") {
		if union := p.next(); !p.take("ALL") {
			fail(union.pos, "UNION without ALL is not supported: use SELECT DISTINCT over UNION ALL")
		}
		q.Union = append(q.Union, p.branch())
	}
	if p.at("INTERSECT") || p.at("EXCEPT") {
		fail(p.token.pos, "%s is not supported: use IN (SELECT ...)", strings.ToUpper(p.token.text))
	}
	return q
}

func (p *parser) branch() *Query {
	if p.at("(") {
		return p.enclosedQuery()
	}
	p.expect("SELECT")
	q := &Query{Limit: -1}
	q.Distinct = p.take("DISTINCT")
	if !q.Distinct {
		p.take("ALL")
	}
	q.Select = list(p, p.item)
	if p.take("FROM") {
		q.From = p.from()
	}
	if p.take("WHERE") {
		q.Where = p.expr()
	}
	if p.take("GROUP") {
		p.expect("BY")
		q.GroupBy = list(p, p.expr)
	}
	if p.take("HAVING") {
		q.Having = p.expr()
	}
	if p.at("WINDOW") || p.at("QUALIFY") {
		fail(p.token.pos, "window functions are not supported")
	}
	return q
}

func (p *parser) item() Item {
	if p.at("*") {
		return Item{Expr: p.node(Star, p.next().pos)}
	}
	return Item{Expr: p.expr(), Alias: p.alias()}
}

func (p *parser) alias() string {
	if p.take("AS") {
		if p.token.kind == stringToken {
			return p.next().text
		}
		return p.name()
	}
	if p.token.kind == quotedToken || p.atName() && !among(clauseWords, p.token.text) {
		return p.name()
	}
	return ""
}

func (p *parser) from() *From {
	from := &From{Pos: p.token.pos}
	if p.at("(") {
		from.Query = p.enclosedQuery()
	} else {
		from.Table = p.dottedName()
	}
	from.Alias = p.alias()
	for _, join := range []string{",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL"} {
		if p.at(join) {
			fail(p.token.pos, "joins are not supported: use lookUp() on a dimension table, or IN (SELECT ...)")
		}
	}
	return from
}

func (p *parser) order() Order {
	order := Order{Expr: p.expr()}
	order.Descending = p.take("DESC")
	if !order.Descending {
		p.take("ASC")
	}
	order.NullsFirst = order.Descending
	order.NullsStated = p.take("NULLS")
	if order.NullsStated {
		order.NullsFirst = p.take("FIRST")
		if !order.NullsFirst && !p.take("LAST") {
			p.expected("FIRST or LAST")
		}
	}
	return order
}

// limit reads LIMIT [skip,] n, OFFSET skip and FETCH FIRST n ROWS ONLY, in either order.
func (p *parser) limit(q *Query) {
	for limited, skipped := false, false; ; {
		switch {
		case !limited && p.take("LIMIT"):
			q.Limit, limited = p.rowCount(), true
			if !skipped && p.take(",") {
				q.Offset, q.Limit, skipped = q.Limit, p.rowCount(), true
			}
		case !limited && p.take("FETCH"):
			if !p.take("FIRST") {
				p.expect("NEXT")
			}
			q.Limit, limited = p.rowCount(), true
			p.expect("ONLY")
		case !skipped && p.take("OFFSET"):
			q.Offset, skipped = p.rowCount(), true
		default:
			return
		}
	}
}

func (p *parser) rowCount() int {
	n, err := strconv.ParseInt(p.token.text, 10, 32)
	if p.token.kind != numberToken || err != nil {
		p.expected("a number of rows from 0 to " + strconv.Itoa(math.MaxInt32))
	}
	p.next()
	if !p.take("ROWS") {
		p.take("ROW")
	}
	return int(n)
}

package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
)

func (p *parser) create() Action {
	orReplace := p.takeAll("OR", "REPLACE")
	switch {
	case p.take("VIEW"):
		return p.createView(orReplace)
	case orReplace && p.at("TABLE"):
		fail(p.token.pos, "CREATE OR REPLACE TABLE is not supported: create the table under another name, then use EXCHANGE TABLES")
	case orReplace:
		p.expected("VIEW")
	case p.take("INDEX"):
		return p.createIndex()
	case !p.take("TABLE"):
		p.expected("TABLE, VIEW or INDEX")
	}
	return p.createTable()
}

func (p *parser) createView(orReplace bool) *CreateView {
	v := &CreateView{OrReplace: orReplace, IfNotExists: !orReplace && p.takeAll("IF", "NOT", "EXISTS")}
	v.View = p.tableName()
	if p.at("(") {
		v.Columns = p.names()
	}
	p.expect("AS")
	start := p.token.offset
	v.Query = p.wholeQuery()
	v.Text = p.textSince(start)
	return v
}

// createIndex reads CREATE INDEX [IF NOT EXISTS] [name] ON table. The name is not kept.
func (p *parser) createIndex() *AlterTable {
	p.takeAll("IF", "NOT", "EXISTS")
	if !p.at("ON") {
		p.name()
	}
	p.expect("ON")
	table := p.tableName()
	return &AlterTable{Table: table, Changes: []Change{AddIndex{p.index()}}}
}

func (p *parser) createTable() *CreateTable {
	t := &CreateTable{IfNotExists: p.takeAll("IF", "NOT", "EXISTS")}
	t.Table = p.tableName()
	described := p.take("(")
	if described {
		for p.tableElement(t); p.take(",") && !p.at(")"); {
			p.tableElement(t)
		}
		p.expect(")")
	}
	for p.tableClause(t) {
		described = true
	}
	if p.take("AS") {
		t.Query = p.wholeQuery()
	} else if !described {
		p.expected("columns in parentheses, WITH or AS SELECT")
	}
	return t
}

// tableClause reads one of the clauses that may follow the columns, and reports whether there was one.
func (p *parser) tableClause(t *CreateTable) bool {
	switch {
	case p.takeAll("ORDER", "BY"):
		t.Indexes = append(t.Indexes, TableIndex{Kind: SortedIndex, Columns: oneOrSeveral(p, p.name)})
	case p.takeAll("PRIMARY", "KEY"):
		p.setKey(t, oneOrSeveral(p, p.name))
	case p.take("WITH"):
		t.Settings = append(t.Settings, p.settings()...)
	case p.at("ENGINE"):
		fail(p.token.pos, "a table has no ENGINE: leave it out")
	default:
		return false
	}
	return true
}

func (p *parser) setKey(t *CreateTable, columns []string) {
	if t.PrimaryKey != nil {
		fail(p.token.pos, "a table has one primary key: for several columns, write PRIMARY KEY (a, b)")
	}
	t.PrimaryKey = columns
}

func (p *parser) tableElement(t *CreateTable) {
	if p.at("CONSTRAINT") && !p.peekIsType() {
		p.next()
		p.name()
	}
	switch {
	case p.takeAll("PRIMARY", "KEY"):
		p.setKey(t, p.names())
	case p.at("INDEX") && !p.peekIsType():
		p.next()
		t.Indexes = append(t.Indexes, p.namedIndex())
	case p.peek().is("(") || p.at("FOREIGN") && p.peek().is("KEY"):
		p.refuseConstraint()
		p.expected("a column's name and type")
	default:
		column, isKey := p.columnDefinition()
		if isKey {
			p.setKey(t, []string{column.Name})
		}
		t.Columns = append(t.Columns, column)
	}
}

// peekIsType reports whether the token after the next names a type, so that the next one names a column.
func (p *parser) peekIsType() bool {
	t := p.peek()
	_, err := typeCalled(strings.ToUpper(t.text))
	return t.kind == wordToken && err == nil
}

func (p *parser) refuseConstraint() {
	if slices.ContainsFunc([]string{"UNIQUE", "CHECK", "REFERENCES", "FOREIGN"}, p.at) {
		fail(p.token.pos, "%s is not supported: the constraints are PRIMARY KEY and NOT NULL", strings.ToUpper(p.token.text))
	}
}

// columnDefinition reads a column's definition, and reports whether that makes it the primary key.
func (p *parser) columnDefinition() (c ColumnDefinition, isKey bool) {
	c.Name = p.name()
	c.ColumnType = p.columnType()
	for {
		switch {
		case p.takeAll("NOT", "NULL"):
			c.NotNull = true
		case p.take("NULL"):
		case p.takeAll("PRIMARY", "KEY"):
			isKey = true
		case p.take("DEFAULT"):
			c.Default = p.above(comparisonLevel)
			checkDepth(c.Default, 0)
		case p.takeAll("GENERATED", "ALWAYS", "AS"), p.take("AS"):
			c.Generated = p.generated()
		case p.take("METRIC"):
			c.Metric = true
		case p.take("FORMAT"):
			c.TimeFormat = p.stringLiteral()
		default:
			p.refuseConstraint()
			return c, isKey
		}
	}
}

func (p *parser) generated() string {
	p.expect("(")
	start := p.token.offset
	p.wholeExpr()
	text := p.textSince(start)
	p.expect(")")
	p.take("STORED")
	return text
}

func (p *parser) stringLiteral() string {
	if p.token.kind != stringToken {
		p.expected("text in single quotes")
	}
	return p.next().text
}

func (p *parser) columnType() (c ColumnType) {
	if p.token.kind != wordToken {
		p.expected("a type")
	}
	pos, name := p.token.pos, strings.ToUpper(p.next().text)
	if name == "NULLABLE" || name == "LOWCARDINALITY" || name == "ARRAY" {
		return p.wrappedType(name == "ARRAY")
	}
	t, err := typeCalled(name)
	if err != nil {
		fail(pos, "%v", err)
	}
	c, err = sizedType(t, p.typeSizes())
	if err != nil {
		fail(pos, "%v", err)
	}
	if t == format.Timestamp && !p.takeTimeZone("WITH") {
		p.takeTimeZone("WITHOUT")
	}
	c.Multi = p.takeAll("[", "]") || p.take("ARRAY")
	return c
}

// wrappedType reads the rest of one of ClickHouse's types, such as Array(String).
func (p *parser) wrappedType(array bool) ColumnType {
	p.descend()
	defer p.ascend()
	p.expect("(")
	pos, c := p.token.pos, p.columnType()
	if array && c.Multi {
		fail(pos, "a list cannot hold lists: use JSON")
	}
	p.expect(")")
	c.Multi = c.Multi || array
	return c
}

// sizedType applies the numbers in parentheses after a type's name.
func sizedType(t format.Type, sizes []int) (c ColumnType, err error) {
	c.Type = t
	switch {
	case len(sizes) == 0:
	case t == format.BigDecimal && len(sizes) <= 2:
		sizes = append(sizes, 0)
		c.Type, err = format.ParseType(fmt.Sprintf("DECIMAL(%d,%d)", sizes[0], sizes[1]))
	case len(sizes) > 1:
		err = fmt.Errorf("%s does not take %d numbers", t, len(sizes))
	case t == format.Timestamp && sizes[0] == 6:
		c.Type = format.TimestampMicros
	case t == format.Timestamp && sizes[0] != 3:
		err = fmt.Errorf("a TIMESTAMP has 3 or 6 digits after the second, not %d", sizes[0])
	case (t == format.String || t == format.Bytes) && sizes[0] > 0:
		c.MaxLength = sizes[0]
	case t != format.Timestamp:
		err = fmt.Errorf("%s cannot have the size %d", t, sizes[0])
	}
	return c, err
}

// namedIndex reads an index that may start with a name, which is not kept.
func (p *parser) namedIndex() TableIndex {
	if !p.at("(") && !p.at("USING") {
		p.name()
	}
	return p.index()
}

// index reads (columns), with USING kind before or after them.
func (p *parser) index() (index TableIndex) {
	index.Kind = p.indexKind()
	index.Columns = p.names()
	if index.Kind == "" {
		index.Kind = p.indexKind()
	}
	return index
}

var indexKinds = []IndexKind{InvertedIndex, RangeIndex, BloomIndex, TextIndex, JSONIndex, SortedIndex}

func (p *parser) indexKind() IndexKind {
	if !p.take("USING") {
		return ""
	}
	for _, kind := range indexKinds {
		if p.take(string(kind)) {
			return kind
		}
	}
	p.expected("INVERTED, RANGE, BLOOM, TEXT, JSON or SORTED")
	return ""
}

// settings reads (name = value, ...).
func (p *parser) settings() []Setting {
	p.expect("(")
	settings := list(p, p.setting)
	p.expect(")")
	return settings
}

func (p *parser) setting() (s Setting) {
	if p.token.kind == stringToken || p.token.kind == quotedToken {
		s.Name = p.next().text
	} else {
		s.Name = p.dottedName()
	}
	p.expect("=")
	if p.token.kind == endToken || p.token.kind == symbolToken || p.token.kind == bytesToken {
		p.expected("a value")
	}
	s.Value = p.next().text
	if !p.at(",") && !p.at(")") { // what follows is not shown, since it may be the rest of a password
		fail(p.token.pos, "expected , or ) after the value of %.40s: put the value in single quotes", s.Name)
	}
	return s
}

package sql

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/dialect"
)

var commandWords = []string{
	"CREATE", "INSERT", "DELETE", "TRUNCATE", "UPDATE", "DROP", "ALTER", "RENAME", "EXCHANGE", "OPTIMIZE", "SHOW", "DESCRIBE", "DESC",
	"MERGE", "REPLACE", "UPSERT", "BEGIN", "COMMIT", "ROLLBACK", "COPY",
}

// IsCommand reports whether text starts as a command does, after any SET statements. It reads no further.
func IsCommand(text string) (is bool) {
	defer func() { _ = recover() }() // the lexer has failed, and will again for whoever parses the text
	l := lexer{text: text}
	t := l.next()
	for t.is("SET") || t.is(";") {
		for t.kind != endToken && !t.is(";") {
			t = l.next()
		}
		t = l.next()
	}
	return slices.ContainsFunc(commandWords, t.is)
}

// ParseCommand reads one command, with any SET statements before it. parameters is as for [ParseWith].
func ParseCommand(text, parameters string, d dialect.Dialect) (*Command, error) {
	return parseWith(text, parameters, d, (*parser).command)
}

func (p *parser) command() *Command {
	c := &Command{Options: map[string]string{}}
	for p.at("SET") || p.at(";") {
		if p.take("SET") {
			p.option(c.Options)
		}
		p.expect(";")
	}
	c.Action = p.action()
	for p.take(";") {
		if p.token.kind != endToken && !p.at(";") {
			fail(p.token.pos, "a request may hold only one statement")
		}
	}
	c.DependsOnDialect = p.dependsOnDialect
	return c
}

func (p *parser) action() Action {
	switch {
	case p.take("CREATE"):
		return p.create()
	case p.take("INSERT"):
		return p.insert()
	case p.take("DELETE"):
		return p.delete()
	case p.take("TRUNCATE"):
		p.take("TABLE")
		return &Delete{Table: p.tableName()}
	case p.take("DROP"):
		return p.drop()
	case p.take("ALTER"):
		return p.alterTable()
	case p.take("RENAME"):
		p.expect("TABLE")
		return p.renameTo(p.tableName(), false)
	case p.take("EXCHANGE"):
		return p.exchange()
	case p.take("OPTIMIZE"):
		return p.optimize()
	case p.take("SHOW"):
		return p.show()
	case p.take("DESCRIBE"), p.take("DESC"):
		return &Describe{Name: p.tableName()}
	case p.at("UPDATE"), p.at("MERGE"), p.at("REPLACE"), p.at("UPSERT"):
		fail(p.token.pos, "%s is not supported: give the table a PRIMARY KEY, and INSERT the new version of each row", strings.ToUpper(p.token.text))
	case p.at("BEGIN"), p.at("COMMIT"), p.at("ROLLBACK"):
		fail(p.token.pos, "there are no transactions: each statement takes effect as a whole when it ends")
	case p.at("COPY"):
		fail(p.token.pos, "COPY is not supported: use gamay load to read files, and gamay query to write them")
	}
	p.expected("a statement")
	return nil
}

// tableName reads the name of a table or view, which may follow that of the only database.
func (p *parser) tableName() string {
	pos, name := p.token.pos, p.name()
	if !p.take(".") {
		return name
	}
	if !strings.EqualFold(name, "default") {
		fail(pos, "tables can be changed only in the database default, not in %.40s", name)
	}
	return p.name()
}

// textSince returns what has been consumed since an offset.
func (p *parser) textSince(offset int) string {
	l := lexer{text: p.lexer.text[offset:p.token.offset]}
	end := 0
	for l.next().kind != endToken {
		end = l.offset // which leaves out a comment at the end
	}
	return strings.Clone(l.text[:end])
}

func (p *parser) wholeQuery() *Query {
	pos, q := p.token.pos, p.query()
	checkQueryDepth(q, 0, pos)
	return q
}

func (p *parser) insert() *Insert {
	p.expect("INTO")
	insert := &Insert{Table: p.tableName()}
	if p.at("(") && !slices.ContainsFunc([]string{"SELECT", "WITH", "("}, p.peek().is) {
		insert.Columns = p.names()
	}
	if !p.atQuery() && !p.at("(") {
		p.expected("VALUES or SELECT")
	}
	insert.Query = p.wholeQuery()
	if p.at("ON") {
		fail(p.token.pos, "ON CONFLICT is not supported: a row always replaces the one with its PRIMARY KEY")
	}
	return insert
}

func (p *parser) delete() *Delete {
	p.expect("FROM")
	d := &Delete{Table: p.tableName()}
	// Only WHERE may follow an alias. Otherwise a mistyped clause could pass for one, and every row would go.
	if p.take("AS") || p.atName() && p.peek().is("WHERE") {
		d.Alias = p.name()
	}
	if p.take("WHERE") {
		d.Where = p.wholeExpr()
	} else if p.token.kind != endToken && !p.at(";") {
		p.expected("WHERE")
	}
	return d
}

func (p *parser) drop() *Drop {
	d := &Drop{View: p.take("VIEW")}
	if p.at("INDEX") {
		fail(p.token.pos, "indexes are known by their columns: use ALTER TABLE t DROP INDEX (column)")
	}
	if !d.View && !p.take("TABLE") {
		p.expected("TABLE or VIEW")
	}
	d.IfExists = p.takeAll("IF", "EXISTS")
	d.Name = p.tableName()
	return d
}

func (p *parser) optimize() *Optimize {
	p.expect("TABLE")
	o := &Optimize{Table: p.tableName()}
	p.take("FINAL")
	o.Purge = p.take("PURGE")
	return o
}

func (p *parser) show() Action {
	switch {
	case p.take("TABLES"):
		return &ShowTables{}
	case p.takeAll("COLUMNS", "FROM"):
		return &Describe{Name: p.tableName()}
	case p.takeAll("CREATE", "TABLE"), p.takeAll("CREATE", "VIEW"):
		return &ShowCreate{Name: p.tableName()}
	}
	p.expected("TABLES, COLUMNS FROM, CREATE TABLE or CREATE VIEW")
	return nil
}

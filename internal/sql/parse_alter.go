package sql

func (p *parser) alterTable() Action {
	p.expect("TABLE")
	ifExists := p.takeAll("IF", "EXISTS")
	table := p.tableName()
	switch {
	case p.at("RENAME") && p.peek().is("TO"):
		p.next()
		return p.renameTo(table, ifExists)
	case p.takeAll("EXCHANGE", "WITH"), p.takeAll("SWAP", "WITH"):
		return &ExchangeTables{Table: table, With: p.tableName()}
	}
	return &AlterTable{Table: table, IfExists: ifExists, Changes: list(p, p.change)}
}

func (p *parser) renameTo(table string, ifExists bool) *RenameTable {
	p.expect("TO")
	return &RenameTable{Table: table, To: p.tableName(), IfExists: ifExists}
}

func (p *parser) exchange() *ExchangeTables {
	p.expect("TABLES")
	table := p.tableName()
	p.expect("AND")
	return &ExchangeTables{Table: table, With: p.tableName()}
}

func (p *parser) change() Change {
	switch {
	case p.take("ADD"):
		return p.addition()
	case p.take("DROP"):
		return p.removal()
	case p.take("RENAME"):
		p.take("COLUMN")
		column := p.name()
		p.expect("TO")
		return RenameColumn{Column: column, To: p.name()}
	case p.take("ALTER"):
		p.take("COLUMN")
		return p.columnChange(p.name())
	case p.take("MODIFY"):
		p.take("COLUMN")
		column := p.name()
		return RetypeColumn{Column: column, To: p.columnType()}
	case p.take("SET"):
		return ChangeSettings{p.settings()}
	case p.at("DELETE"), p.at("UPDATE"):
		fail(p.token.pos, "ALTER TABLE changes no rows: use DELETE FROM, or INSERT the new version of a row with a PRIMARY KEY")
	}
	p.expected("ADD, DROP, RENAME, ALTER COLUMN, SET or EXCHANGE WITH")
	return nil
}

func (p *parser) columnChange(column string) Change {
	pos := p.token.pos
	switch {
	case p.takeAll("DROP", "NOT", "NULL"):
		return AllowNulls{Column: column}
	case p.takeAll("SET", "NOT", "NULL"):
		fail(pos, "SET NOT NULL is not supported, since stored rows may hold nulls: fill a new table, then use EXCHANGE TABLES")
	case p.takeAll("SET", "DEFAULT"), p.takeAll("DROP", "DEFAULT"):
		fail(pos, "a DEFAULT cannot be changed here, since stored rows may rely on it: fill a new table, then use EXCHANGE TABLES")
	}
	p.takeAll("SET", "DATA")
	if !p.take("TYPE") {
		p.expected("TYPE or DROP NOT NULL")
	}
	return RetypeColumn{Column: column, To: p.columnType()}
}

func (p *parser) addition() Change {
	if p.at("INDEX") && !p.peekIsType() {
		p.next()
		p.takeAll("IF", "NOT", "EXISTS")
		return AddIndex{p.namedIndex()}
	}
	pos := p.token.pos
	add, isKey := AddColumn{}, p.at("PRIMARY") && p.peek().is("KEY")
	if !isKey {
		p.take("COLUMN")
		add.IfNotExists = p.takeAll("IF", "NOT", "EXISTS")
		add.Column, isKey = p.columnDefinition()
	}
	if isKey {
		fail(pos, "a table's primary key cannot change: create a new table AS SELECT")
	}
	return add
}

func (p *parser) removal() Change {
	if p.take("INDEX") {
		ifExists := p.takeAll("IF", "EXISTS")
		return DropIndex{p.index(), ifExists}
	}
	p.take("COLUMN")
	ifExists := p.takeAll("IF", "EXISTS")
	return DropColumn{Column: p.name(), IfExists: ifExists}
}

package sql

import "github.com/gamaydb/gamay/format"

// Command is a request that is not a query: it changes or describes tables.
type Command struct {
	Action Action
	// Options holds those of SET, by lower-case key.
	Options map[string]string
	// DependsOnDialect says that the other dialect would give another tree.
	DependsOnDialect bool
}

// Action is what a command does. Its names of tables are as written: in any case, and perhaps with a type suffix.
type Action interface {
	// Verb returns the words that name the statement, such as CREATE TABLE.
	Verb() string
}

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Table       string
	IfNotExists bool
	Columns     []ColumnDefinition // empty if they come from Query, or are to be inferred from a stream
	PrimaryKey  []string
	Indexes     []TableIndex // ORDER BY gives a SortedIndex
	Settings    []Setting
	Query       *Query // of AS SELECT
}

// ColumnDefinition declares a column.
type ColumnDefinition struct {
	Name string
	ColumnType
	NotNull    bool
	Default    *Expr
	Generated  string // the expression after AS, as written
	Metric     bool
	TimeFormat string // the text after FORMAT
}

// ColumnType is the type of a column.
type ColumnType struct {
	Type      format.Type
	Multi     bool
	MaxLength int // the n of VARCHAR(n), or 0
}

// TableIndex asks for an index of one kind on each of some columns.
type TableIndex struct {
	Kind    IndexKind // empty if the statement names none
	Columns []string
}

// IndexKind is the word after USING, in upper case.
type IndexKind string

// The kinds of index.
const (
	InvertedIndex IndexKind = "INVERTED"
	RangeIndex    IndexKind = "RANGE"
	BloomIndex    IndexKind = "BLOOM"
	TextIndex     IndexKind = "TEXT"
	JSONIndex     IndexKind = "JSON"
	SortedIndex   IndexKind = "SORTED"
)

// Setting is one entry of WITH (name = value, ...). Its value is text, however it is written.
type Setting struct{ Name, Value string }

// CreateView is CREATE VIEW.
type CreateView struct {
	View                   string
	OrReplace, IfNotExists bool
	Columns                []string // new names for the query's columns, if given
	Query                  *Query
	Text                   string // the query as written
}

// Insert is INSERT INTO.
type Insert struct {
	Table   string
	Columns []string // nil for all, in the table's order
	// Query gives the rows. In its Values, the word DEFAULT is a Column of that name.
	Query *Query
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Name     string
	View     bool
	IfExists bool
}

// ShowCreate is SHOW CREATE TABLE or SHOW CREATE VIEW.
type ShowCreate struct{ Name string }

// ShowTables is SHOW TABLES.
type ShowTables struct{}

// Describe is DESCRIBE or SHOW COLUMNS FROM.
type Describe struct{ Name string }

// Delete is DELETE FROM or TRUNCATE.
type Delete struct {
	Table string
	Alias string
	Where *Expr // nil for every row
}

// Optimize is OPTIMIZE TABLE.
type Optimize struct {
	Table string
	Purge bool
}

// AlterTable is ALTER TABLE with changes to columns, indexes and settings, or CREATE INDEX.
type AlterTable struct {
	Table    string
	IfExists bool
	Changes  []Change
}

// Change is one of [AddColumn], [DropColumn], [RenameColumn], [RetypeColumn], [AllowNulls], [AddIndex], [DropIndex] and
// [ChangeSettings].
type Change interface{ change() }

// AddColumn is ADD COLUMN.
type AddColumn struct {
	Column      ColumnDefinition
	IfNotExists bool
}

// DropColumn is DROP COLUMN.
type DropColumn struct {
	Column   string
	IfExists bool
}

// RenameColumn is RENAME COLUMN.
type RenameColumn struct{ Column, To string }

// RetypeColumn is ALTER COLUMN ... TYPE or MODIFY COLUMN.
type RetypeColumn struct {
	Column string
	To     ColumnType
}

// AllowNulls is ALTER COLUMN ... DROP NOT NULL.
type AllowNulls struct{ Column string }

// AddIndex is ADD INDEX. An index of no kind is inverted.
type AddIndex struct{ TableIndex }

// DropIndex is DROP INDEX. An index of no kind stands for all those of its columns.
type DropIndex struct {
	TableIndex
	IfExists bool
}

// ChangeSettings is SET (name = value, ...).
type ChangeSettings struct{ Settings []Setting }

func (AddColumn) change()      {}
func (DropColumn) change()     {}
func (RenameColumn) change()   {}
func (RetypeColumn) change()   {}
func (AllowNulls) change()     {}
func (AddIndex) change()       {}
func (DropIndex) change()      {}
func (ChangeSettings) change() {}

// RenameTable is ALTER TABLE ... RENAME TO or RENAME TABLE.
type RenameTable struct {
	Table, To string
	IfExists  bool
}

// ExchangeTables is EXCHANGE TABLES or ALTER TABLE ... EXCHANGE WITH.
type ExchangeTables struct{ Table, With string }

// Verb implements [Action].
func (*CreateTable) Verb() string { return "CREATE TABLE" }

// Verb implements [Action].
func (*CreateView) Verb() string { return "CREATE VIEW" }

// Verb implements [Action].
func (*Insert) Verb() string { return "INSERT" }

// Verb implements [Action].
func (d *Drop) Verb() string {
	if d.View {
		return "DROP VIEW"
	}
	return "DROP TABLE"
}

// Verb implements [Action].
func (*ShowCreate) Verb() string { return "SHOW CREATE" }

// Verb implements [Action].
func (*ShowTables) Verb() string { return "SHOW TABLES" }

// Verb implements [Action].
func (*Describe) Verb() string { return "DESCRIBE" }

// Verb implements [Action].
func (*Delete) Verb() string { return "DELETE" }

// Verb implements [Action].
func (*Optimize) Verb() string { return "OPTIMIZE TABLE" }

// Verb implements [Action].
func (*AlterTable) Verb() string { return "ALTER TABLE" }

// Verb implements [Action].
func (*RenameTable) Verb() string { return "RENAME TABLE" }

// Verb implements [Action].
func (*ExchangeTables) Verb() string { return "EXCHANGE TABLES" }

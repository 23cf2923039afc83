// Package dialect holds, as data, every rule in which the dialects of SQL differ. docs/pinot.md describes them.
package dialect

import (
	"fmt"
	"strings"
)

// Dialect is a set of rules. Its zero value has Pinot's.
type Dialect struct {
	// Nulls makes every null count as one. Without it, that takes a table's config and a query's option together.
	Nulls bool
	// ExactLists keeps an empty list empty, and a null in its place in a list.
	ExactLists bool
	// AllRows leaves a query without LIMIT whole. Without it, the query stops at ten rows.
	AllRows bool
	// ExactNumbers keeps whole numbers whole and decimals exact, where Pinot computes in DOUBLE.
	ExactNumbers bool
	// TypedTimes keeps times as times, and gives a date-time column's unit to whatever reads it.
	TypedTimes bool
	// StrictTypes refuses to compare text with a number, and makes a cast round or fail where Pinot's cuts or guesses.
	StrictTypes bool
	// StandardNames gives a function that has two meanings the standard one.
	StandardNames bool
	// StandardClauses makes * keep the order of the columns, sorts nulls last, lets a column win over an alias in
	// GROUP BY, labels the columns of GAPFILL truly, and refuses an unknown option.
	StandardClauses bool
	// StandardOperators gives || and SUBSTRING their standard meaning, whatever other names mean.
	StandardOperators bool
	// OperandTypes gives a result the type of its widest operand, so that 7 / 2 is 3 and a sum of FLOATs is a FLOAT.
	// A number with a point is a DOUBLE, and text that is compared with a number is read as one.
	OperandTypes bool
	// EmptyIsNull makes an aggregate of no rows null, even where the nulls of tables do not count.
	EmptyIsNull bool
	// NumberedColumns calls a selected expression EXPR$n by its place, and a column as the query spells it.
	NumberedColumns bool
	// MatchCondition lets an ASOF JOIN state its inequality only in MATCH_CONDITION.
	MatchCondition bool
	// StagedReplies gives replies the fields, the names of types, the error codes and the EXPLAIN of Pinot's
	// multi-stage engine.
	StagedReplies bool
}

// The dialects.
var (
	Pinot    = Dialect{}
	Standard = Dialect{
		Nulls: true, ExactLists: true, AllRows: true, ExactNumbers: true, TypedTimes: true, StrictTypes: true,
		StandardNames: true, StandardClauses: true, StandardOperators: true,
	}
	// MultiStage is that of Pinot's multi-stage engine.
	MultiStage = Dialect{
		AllRows: true, ExactNumbers: true, StandardOperators: true, OperandTypes: true, EmptyIsNull: true,
		NumberedColumns: true, MatchCondition: true, StagedReplies: true,
	}

	// All lists the dialects, so that a position can stand for one.
	All = [...]Dialect{Pinot, Standard, MultiStage}
)

// Switch tells a user whose query makes sense only in Pinot's reading how to get that.
const Switch = "for Pinot's meaning, set the query option dialect=pinot or start the server with --dialect pinot"

// Parse returns the dialect with a name, in any case.
func Parse(name string) (Dialect, error) {
	switch strings.ToLower(name) {
	case "standard":
		return Standard, nil
	case "pinot":
		return Pinot, nil
	}
	return Standard, fmt.Errorf("%.40q is not a dialect: use standard or pinot", name)
}

// Staged returns the dialect that answers a request in d for Pinot's multi-stage engine.
func (d Dialect) Staged() Dialect {
	if d == Pinot {
		return MultiStage
	}
	return d
}

// String returns the name that selects d.
func (d Dialect) String() string {
	if d == Standard {
		return "standard"
	}
	return "pinot"
}

// Package scan is the part of a query that runs beside the segments: it filters rows, and then groups them or
// keeps the first few.
//
// A Spec is compiled once into a Plan. Each segment then gets a view, which holds the access path chosen for it,
// and lanes of the worker pool pull parts of views through a cursor into a sink.
package scan

import (
	"slices"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Spec says what to scan for. Its expressions name columns as the schema spells them, and hold no subqueries.
type Spec struct {
	Table  string
	Fields []format.Field
	Policy *Policy // nil if the user sees every row
	Where  *sql.Expr
	// KeySets leave out rows that a join would drop anyway.
	KeySets []*KeySet

	// A grouped scan gives a row per group: the keys, then the aggregates.
	Grouped    bool
	Keys       []*sql.Expr
	Aggregates []*sql.Expr

	// Any other gives the keys of Order, then Select, for the first rows in that order.
	Order  []sql.Order
	Select []*sql.Expr
	// Streamed has every row handed to Resources.Consume as it is found, instead.
	Streamed bool
	// Packing puts one more column before those of a streamed scan. It is only for segments on this node.
	Packing *Packing

	// Limit is the number of rows, or of any groups, that is enough.
	Limit int
	// Skip leaves out so many of the first rows in Order, whose other columns are then never read. The result cannot be
	// combined with that of other segments.
	Skip int

	Settings
}

// Settings are what all scans of a query share.
type Settings struct {
	Options      []Option
	Dialect      dialect.Dialect
	NullHandling bool // by the dialect, or else by an option
	Width        expr.Width
	NoStarTree   bool
	RewriteTypes bool // choose sumLong, minString and their like by the column's type; only planning reads it
	Explain      bool // plan each segment, but read none
	Trace        bool
	Lanes        int   // the most cores to use, or 0 for all
	Now          int64 // epoch milliseconds
	Lookups      []*Lookup
	User         string // whose share of the cores the query uses
}

// Option is a query option, with its name in lower case.
type Option struct{ Name, Value string }

// Option returns the value of the option with this name, or "". Later ones win.
func (s *Settings) Option(name string) (value string) {
	for _, o := range s.Options {
		if o.Name == name {
			value = o.Value
		}
	}
	return value
}

// Scope returns the scope in which the query's expressions are bound, without the means to resolve names.
func (s *Settings) Scope() expr.Scope {
	zone, _ := s.Zone() // it was checked with the other options
	return expr.Scope{Zone: zone, Dialect: s.Dialect, Width: s.Width, NullHandling: s.NullHandling, Now: s.Now}
}

// Code describes s to a codec.
func (s *Spec) Code(c *codec.Codec) {
	required := func(c *codec.Codec, e **sql.Expr) {
		codec.Expr(c, e)
		c.Require(*e != nil)
	}
	codec.Text(c, &s.Table)
	codec.List(c, &s.Fields, codec.Field)
	codec.Optional(c, &s.Policy, CodePolicy)
	codec.Expr(c, &s.Where)
	codec.List(c, &s.KeySets, func(c *codec.Codec, set **KeySet) {
		codec.Optional(c, set, codeKeySet)
		c.Require(*set != nil)
	})
	codec.Bool(c, &s.Grouped)
	codec.Bool(c, &s.Streamed)
	codec.List(c, &s.Keys, required)
	codec.List(c, &s.Aggregates, required)
	codec.List(c, &s.Order, codec.Order)
	codec.List(c, &s.Select, required)
	codec.Int(c, &s.Limit)
	codec.Int(c, &s.Skip)
	c.Require(s.Skip >= 0 && s.Limit >= s.Skip)
	s.code(c)
}

func (s *Settings) code(c *codec.Codec) {
	codec.List(c, &s.Options, func(c *codec.Codec, o *Option) {
		codec.Text(c, &o.Name)
		codec.Text(c, &o.Value)
	})
	codeDialect(c, &s.Dialect)
	for _, flag := range []*bool{&s.NullHandling, &s.NoStarTree, &s.Explain, &s.Trace} {
		codec.Bool(c, flag)
	}
	codec.Int(c, &s.Width)
	codec.Int(c, &s.Lanes)
	codec.Int(c, &s.Now)
	codec.Text(c, &s.User)
	codec.List(c, &s.Lookups, func(c *codec.Codec, l **Lookup) {
		codec.Optional(c, l, codeLookup)
		c.Require(*l != nil)
	})
}

func codeDialect(c *codec.Codec, d *dialect.Dialect) {
	position := slices.Index(dialect.All[:], *d)
	codec.Int(c, &position)
	known := position >= 0 && position < len(dialect.All)
	c.Require(known)
	if known && *d != dialect.All[position] { // only on reading: what is written may be shared
		*d = dialect.All[position]
	}
}

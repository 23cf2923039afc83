package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

// Command is a parsed request that is not a query. The engine does not carry it out, but runs the queries in it.
type Command struct {
	*sql.Command
	Dialect dialect.Dialect
	// ReadOnly says that the option readOnly is set, in the request or by SET. Neither can undo the other.
	ReadOnly bool
	// Release gives back the memory of the tree.
	Release func()
}

// ParseCommand reads a request for which [sql.IsCommand] holds.
func (e *Engine) ParseCommand(ctx context.Context, request Request) (Command, error) {
	ctx, cancel := context.WithTimeout(ctx, e.options.Timeout)
	defer cancel()
	memory := e.memory.Open()
	err := memory.Add(textMemory(request.SQL)+textMemory(request.Parameters), "parsing its text")
	if memory.Crowded() {
		memory.Close()
		if memory, err = e.memory.Reserve(ctx); err != nil {
			return Command{}, err
		}
	}
	command := Command{Release: memory.Close}
	if err == nil {
		err = command.parse(request, e.options.Dialect)
	}
	if err != nil {
		memory.Close()
	}
	return command, err
}

func (c *Command) parse(request Request, defaultDialect string) (err error) {
	if c.Command, err = sql.ParseCommand(request.SQL, request.Parameters, dialect.Standard); err != nil {
		return fault.From(err, fault.SQLParsing)
	}
	options, err := readOptions(request, &sql.Statement{Options: c.Options}, defaultDialect)
	if err != nil {
		return err
	}
	c.Dialect = options.Dialect
	c.ReadOnly = slices.ContainsFunc(options.Options, func(o scan.Option) bool {
		return o.Name == "readonly" && !strings.EqualFold(o.Value, "false")
	})
	if c.DependsOnDialect && c.Dialect != dialect.Standard {
		if c.Command, err = sql.ParseCommand(request.SQL, request.Parameters, c.Dialect); err != nil {
			return fault.From(err, fault.SQLParsing)
		}
	}
	return nil
}

// Report returns the reply to a command that began at started. Its rows go to out. If err is set, there are none.
func (e *Engine) Report(started time.Time, columns []format.Field, rows vector.Batch, out Output, err error) *Reply {
	e.mu.Lock()
	e.lastID++
	r := &Reply{node: e.options.Name, info: QueryInfo{ID: e.lastID, Elapsed: time.Since(started)}, columns: columns}
	e.mu.Unlock()
	if err == nil {
		table := r.table()
		table.Dialect = dialect.Standard
		err = out.Begin(Head{Table: table, ID: r.info.ID})
	}
	if err == nil {
		err = out.Write(rows)
	}
	if err != nil {
		r.columns, r.Exceptions = nil, []*Exception{fault.FromRefusal(err)}
		return r
	}
	r.rowCount.Store(int64(rows.Len()))
	return r
}

package httpapi

import (
	"fmt"
	"time"

	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// outcome is the small table with which a statement answers.
type outcome struct {
	columns  []format.Field
	rows     vector.Batch
	warnings []string
}

// oneCell returns an outcome of one row and one column.
func oneCell(column string, value format.Value) outcome {
	o := outcome{columns: []format.Field{{Name: column, Type: value.Type}}, rows: vector.Batch{vector.New(value.Type, false)}}
	o.rows[0].Append(value)
	return o
}

// counted says how many rows a statement has changed.
func counted(rows int64) outcome { return oneCell("count", format.Value{Type: format.Long, Int: rows}) }

// done says in words what a statement has done.
func done(text string, args ...any) outcome {
	return oneCell("status", format.Value{Type: format.String, Text: fmt.Sprintf(text, args...)})
}

// sendOutcome responds as to a query, so that every client of the query routes can run statements.
func (s *Server) sendOutcome(r *request, encoder output.Encoder, o outcome, failure error) error {
	a := &answer{server: s, ctx: r.ctx, encoder: encoder, started: r.http.Time(), held: r.newText()}
	a.strict = encoder.Format != output.JSON || string(r.header("Pinot-Use-Http-Status-For-Errors")) == "true"
	a.reply = s.parts.Engine.Report(a.started, o.columns, o.rows, heldAnswer{a}, failure)
	a.reply.Warnings = o.warnings
	if !r.seesNodes() {
		a.reply.MaskNodes(s.nodeAliases())
	}
	for _, exception := range a.reply.Exceptions {
		exception.Message = s.shownText(r, exception.Message)
	}
	if err := a.reply.Err(); err != nil {
		r.trail.failure = err.Error()
	}
	s.meters.answered(a.errorCode(), time.Since(a.started))
	return a.sendWhole(r)
}

// heldAnswer is an answer that never begins to flow, however long it is.
type heldAnswer struct{ *answer }

// Write implements [engine.Output].
func (a heldAnswer) Write(rows vector.Batch) (err error) {
	var piece []byte
	for row := 0; row < rows.Len() && err == nil; {
		first := row == 0
		piece, row = a.encoder.AppendRows(piece[:0], rows, row)
		if first {
			piece = a.encoder.First(piece)
		}
		_, err = a.held.Write(piece)
	}
	return err
}

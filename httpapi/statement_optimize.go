package httpapi

import (
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/sql"
)

// optimize merges and compacts each half of a table, and says what that came to.
func (s *Server) optimize(c *statement, o *sql.Optimize) (outcome, error) {
	name := c.tableNamed(o.Table).String()
	halves, err := c.view.Named(name)
	if err != nil {
		return outcome{}, err
	}
	segmentsBefore, rowsBefore := measureCommitted(halves)
	// The realtime half goes first, since its task may move rows to the other.
	for i := len(halves) - 1; i >= 0; i-- {
		if err := s.parts.Controller.Rewriter.Optimize(c.ctx, halves[i]); err != nil {
			return outcome{}, err
		}
	}
	if halves, err = s.parts.View().Named(name); err != nil {
		return outcome{}, err
	}
	if o.Purge {
		return s.purge(c, halves)
	}
	segments, rows := measureCommitted(halves)
	return done("Table %s had %d committed segments with %d stored rows, and has %d with %d", name, segmentsBefore, rowsBefore, segments, rows), nil
}

func measureCommitted(tables []*meta.Table) (segments, rows int) {
	for _, t := range tables {
		for s := range t.Segments() {
			if s.Complete() && !t.Hidden(s.Name) {
				segments, rows = segments+1, rows+s.Rows
			}
		}
	}
	return segments, rows
}

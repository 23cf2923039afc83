package httpapi

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/cluster/erase"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/internal/sql"
)

// deleteRows deletes the rows that a query with the same WHERE would find.
func (s *Server) deleteRows(c *statement, d *sql.Delete) (outcome, error) {
	name := c.tableNamed(d.Table).String()
	halves, err := c.view.Named(name)
	if err != nil {
		return outcome{}, err
	}
	// The halves of a hybrid table may both hold a row, of which queries see one.
	var shown rowCounter
	deleted, err := s.parts.Controller.Eraser.Delete(c.ctx, name, func(_ context.Context, t *meta.Table) (erase.Matches, error) {
		var found rowCollector
		err := s.searchRows(c, d, t.Name(), &found)
		if err == nil && len(halves) > 1 && !t.Realtime() { // which is searched last
			err = s.searchRows(c, d, name, &shown)
		}
		return found.matches, err
	})
	if len(halves) > 1 {
		deleted = min(deleted, shown.rows)
	}
	return counted(deleted), err
}

// searchOptions are those that a search needs, whatever the statement has set. The eraser has seen to it that no
// replica is behind another, so the lag of the stream does not matter.
var searchOptions = map[string]string{"skipupsert": "false", "maxstalenessms": strconv.Itoa(math.MaxInt32)}

// searchRows gives out the segment, the file and the number of each row of a table that a DELETE matches.
func (s *Server) searchRows(c *statement, d *sql.Delete, table string, out engine.Output) error {
	q := &sql.Query{From: &sql.From{Table: table, Alias: cmp.Or(d.Alias, d.Table)}, Where: d.Where, Limit: -1}
	for _, column := range []string{"$segmentName", "$fileHash", "$rowId"} {
		q.Select = append(q.Select, sql.Item{Expr: &sql.Expr{Kind: sql.Column, Name: column}})
	}
	if !c.dialect.AllRows {
		q.Limit = logical.Unlimited
	}
	reply := s.runWith(c, q, out, searchOptions)
	defer reply.Release()
	return reply.Err()
}

// rowCounter is the engine.Output that only counts.
type rowCounter struct {
	insert.NoReader
	mu   sync.Mutex
	rows int64
}

func (r *rowCounter) Begin(engine.Head) error {
	r.rows = 0
	return nil
}

func (r *rowCounter) Write(rows vector.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows += int64(rows.Len())
	return nil
}

// rowCollector is the engine.Output that makes bitmaps of what searchRows gives.
type rowCollector struct {
	insert.NoReader
	mu      sync.Mutex
	matches erase.Matches
}

func (r *rowCollector) Begin(engine.Head) error {
	r.matches = erase.Matches{}
	return nil
}

func (r *rowCollector) Write(rows vector.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var file erase.File
	var matched *roaring.Bitmap
	for i, row := range rows[2].Ints {
		next := erase.File{Segment: rows[0].Texts[i], Hash: rows[1].Texts[i]}
		if matched == nil || next != file {
			file, matched = next, r.matches[next]
		}
		if matched == nil {
			matched = roaring.New()
			r.matches[erase.File{Segment: strings.Clone(file.Segment), Hash: strings.Clone(file.Hash)}] = matched
		}
		matched.Add(uint32(row))
	}
	return nil
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
)

// Query answers SQL without a server. It may name one table, by any name, which is made of these segments and has the
// columns of the first. A failure is an [Error], the error of ctx, or [fs.ErrClosed].
func (e *Engine) Query(ctx context.Context, sql string, segments ...*index.Segment) (*Result, error) {
	table := &localTable{engine: e}
	for i, s := range segments {
		if !s.AcquireOpen() {
			return nil, fs.ErrClosed
		}
		defer s.Release()
		table.segments = append(table.segments, segment.Snapshot{Name: strconv.Itoa(i), Source: s.Source()})
	}
	return e.Run(ctx, Request{SQL: sql}, table).Collect(ctx)
}

// localTable is a catalog of one table, for one query. The table takes the first name that is asked for.
type localTable struct {
	name     string
	engine   *Engine
	segments []segment.Snapshot
}

func (t *localTable) Table(name string) (Table, error) {
	if len(t.segments) == 0 {
		return nil, errors.New("there are no segments to query")
	}
	t.name = cmp.Or(t.name, name)
	if !strings.EqualFold(name, t.name) {
		return nil, fault.New(fault.TableDoesNotExist, "the segments are the table %s, so there is no table %s: to join them to themselves, name %[1]s twice", t.name, name)
	}
	return t, nil
}

func (t *localTable) TableNames() []string { return nil }

func (t *localTable) Info() TableInfo {
	return TableInfo{Name: "segments", Schema: t.segments[0].Schema(), Local: true}
}

func (t *localTable) Rows() (rows int64) {
	for _, s := range t.segments {
		rows += int64(s.Len())
	}
	return rows
}

func (t *localTable) Scan(ctx context.Context, scan *Scan) (Gathered, error) {
	partial, err := t.engine.Execute(ctx, scan, t.segments)
	return Gathered{Partials: []*Partial{partial}, ServersQueried: 1, ServersResponded: 1}, err
}

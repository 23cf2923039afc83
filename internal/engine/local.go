package engine

import (
	"context"
	"errors"
	"strconv"

	"github.com/gamaydb/gamay/internal/index"
	"github.com/gamaydb/gamay/internal/segment"
)

// QuerySegments answers a query without a server. Whatever table it names is made of these segments, which must stay
// open until it returns, and has the schema of the first.
func (e *Engine) QuerySegments(ctx context.Context, sql string, segments ...*index.Segment) *Result {
	table := &localTable{engine: e}
	for i, s := range segments {
		table.segments = append(table.segments, segment.Snapshot{Name: strconv.Itoa(i), Source: s.Source()})
	}
	return e.Query(ctx, Request{SQL: sql}, table)
}

// localTable is a catalog in which every name means the same segments.
type localTable struct {
	engine   *Engine
	segments []segment.Snapshot
}

func (t *localTable) Table(string) (Table, error) {
	if len(t.segments) == 0 {
		return nil, errors.New("there are no segments to query")
	}
	return t, nil
}

func (t *localTable) TableNames() []string { return nil }

func (t *localTable) Info() TableInfo {
	return TableInfo{Name: "segments", Schema: t.segments[0].Schema()}
}

func (t *localTable) Scan(ctx context.Context, scan *Scan) (Gathered, error) {
	partial, err := t.engine.Execute(ctx, scan, t.segments)
	return Gathered{Partials: []*Partial{partial}, ServersQueried: 1, ServersResponded: 1}, err
}

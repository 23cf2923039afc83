package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
	"github.com/gamaydb/gamay/benchmarks/internal/workload"
)

// load is work that would take far more memory than the server has, if the server did it all at once.
type load struct {
	name         string
	prepare, run func(p *pressure, ctx context.Context) error
	limitDivisor int64
}

var loads = []load{
	{name: "pushes", prepare: (*pressure).createStream, run: (*pressure).pushes},
	{name: "uploads", prepare: (*pressure).createOffline, run: (*pressure).uploads},
	{name: "readers", prepare: (*pressure).loadQueried, run: (*pressure).readers},
	{name: "lists", prepare: (*pressure).loadQueried, run: (*pressure).lists},
	{name: "keys", prepare: (*pressure).createUpsert, run: (*pressure).pushKeys, limitDivisor: 2},
}

// pressure is one server, and what it has been sent.
type pressure struct {
	*session
	server *target.Server

	pushed, uploaded, queried, keyTable            *workload.Table
	pushedRows, uploadedRows, keysSent, keysAtOnce int64
	answered, refused                              atomic.Int64
}

func newPressure(s *session, server *target.Server) *pressure {
	rows := int64(s.rows)
	return &pressure{
		session: s, server: server, keyTable: workload.Keys(int64(s.keys)), keysAtOnce: int64(s.keys),
		pushed: workload.Logs(s.seed, rows*22/100, 1), uploaded: workload.Logs(s.seed, rows, 1), queried: workload.Logs(s.seed, rows/10, 1),
	}
}

// atOnce makes n calls at the same time.
func (p *pressure) atOnce(ctx context.Context, n int, call func(ctx context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for range n {
		group.Go(func() error { return p.insist(ctx, call) })
	}
	return group.Wait()
}

// insist repeats a call for as long as the server is too busy for it.
func (p *pressure) insist(ctx context.Context, call func(ctx context.Context) error) error {
	const timeout = 10 * time.Minute
	for end := time.Now().Add(timeout); ; time.Sleep(time.Second) {
		err := call(ctx)
		if !target.IsOverload(err) || ctx.Err() != nil || time.Now().After(end) {
			p.answered.Add(1)
			return err
		}
		p.refused.Add(1)
	}
}

func (p *pressure) createStream(ctx context.Context) error {
	return p.server.CreateStream(ctx, p.pushed, "", "")
}

func (p *pressure) pushes(ctx context.Context) error {
	const clients = 12
	lines := p.pushed.AppendRows(nil, workload.JSON, 0, p.pushed.Rows)
	p.pushedRows += clients * p.pushed.Rows
	return p.atOnce(ctx, clients, func(ctx context.Context) error { return p.server.Push(ctx, p.pushed, lines) })
}

func (p *pressure) createOffline(ctx context.Context) error {
	empty := *p.uploaded
	empty.Rows = 0
	_, err := p.server.Load(ctx, &empty, nil)
	return err
}

func (p *pressure) uploads(ctx context.Context) error {
	const clients = 4
	part := p.uploaded.Parts(filepath.Join(p.dir, "csv"))[0]
	if err := workload.Save(ctx, []workload.Part{part}); err != nil {
		return err
	}
	p.uploadedRows += clients * part.Rows()
	return p.atOnce(ctx, clients, func(ctx context.Context) error { return p.server.Upload(ctx, p.uploaded, part) })
}

func (p *pressure) loadQueried(ctx context.Context) error {
	_, err := p.server.Load(ctx, p.queried, p.queried.Parts(p.dir))
	return err
}

// readers leave their replies unread until all of them have one, or would soon lose their connections.
func (p *pressure) readers(ctx context.Context) error {
	const clients, maxPause = 100, 40 * time.Second
	rows := p.queried.Rows / 2
	sql := fmt.Sprintf("SELECT * FROM %s LIMIT %d", p.queried.Name(), rows)
	var served atomic.Int64
	all := make(chan struct{})
	pause := func() {
		if served.Add(1) == clients {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		case <-time.After(maxPause):
		}
	}
	return p.atOnce(ctx, clients, func(context.Context) error {
		size, err := p.server.QuerySlowly(sql, pause)
		if err == nil && size < 100*rows {
			err = fmt.Errorf("a reply of %d rows has only %d bytes", rows, size)
		}
		return err
	})
}

func (p *pressure) lists(ctx context.Context) error {
	const clients = 64
	numbers := make([]string, max(1000, p.rows*8/100))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	sql := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE status IN (%s)", p.queried.Name(), strings.Join(numbers, ", "))
	return p.atOnce(ctx, clients, func(ctx context.Context) error {
		matched, err := target.Count(ctx, p.server, sql)
		if err == nil && matched != p.queried.Rows {
			err = fmt.Errorf("the list holds every status, but matches %d of %d rows", matched, p.queried.Rows)
		}
		return err
	})
}

func (p *pressure) createUpsert(ctx context.Context) error {
	return p.server.CreateStream(ctx, p.keyTable, "id", "")
}

// pushKeys sends keys that are new, until the table has them all. From then on it replaces them.
func (p *pressure) pushKeys(ctx context.Context) error {
	const batch = 50_000
	var lines []byte
	for end := p.keysSent + p.keysAtOnce; p.keysSent < end; {
		first := p.keysSent % p.keyTable.Rows
		rows := min(batch, end-p.keysSent, p.keyTable.Rows-first)
		lines = p.keyTable.AppendRows(lines[:0], workload.JSON, first, first+rows)
		if err := p.insist(ctx, func(ctx context.Context) error { return p.server.Push(ctx, p.keyTable, lines) }); err != nil {
			return err
		}
		p.keysSent += rows
	}
	return nil
}

// checkRows waits until all that was acknowledged can be queried.
func (p *pressure) checkRows(ctx context.Context) error {
	for table, rows := range map[*workload.Table]int64{
		p.pushed: p.pushedRows, p.uploaded: p.uploadedRows, p.keyTable: min(p.keysSent, p.keyTable.Rows),
	} {
		if err := p.awaitRows(ctx, table, rows); err != nil {
			return err
		}
	}
	return nil
}

// awaitRows waits for as long as the table's count still rises.
func (p *pressure) awaitRows(ctx context.Context, table *workload.Table, want int64) error {
	sql := "SET maxStalenessMs = 86400000; SELECT COUNT(*) FROM " + table.Name()
	for have := int64(0); have != want; {
		err := target.Await(ctx, 200*time.Millisecond, func() error {
			if p.server.Crashed() != nil {
				return nil
			}
			now, err := target.Count(ctx, p.server, sql)
			if err == nil && now <= have {
				err = fmt.Errorf("%s holds %d rows, and not %d", table.Name(), now, want)
			}
			have = max(have, now)
			return err
		})
		if err := cmp.Or(p.server.Crashed(), err); err != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil
}

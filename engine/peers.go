package engine

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// peers calls the servers of one query, from its broker or from one of them. It is an exec.Cluster.
type peers struct {
	session        *session
	servers        []string
	shares         [][]Share // by table; only the broker needs them
	spillThreshold int
}

func (p *peers) Servers() (int, error) { return len(p.servers), nil }

func (p *peers) Inbox(exchange int) *exec.Inbox { return p.session.inbox(exchange, p.spillThreshold) }

func (p *peers) Put(ctx context.Context, server, exchange int, chunk []byte) error {
	_, err := p.call(ctx, p.servers[server], task{kind: chunkTask, number: exchange, body: vector.UnsafeText(chunk)}, nil)
	return err
}

func (p *peers) Run(ctx context.Context, exchange int, fragment []byte, deliver exec.Deliver) ([]exec.Report, error) {
	t := task{kind: fragmentTask, number: exchange, servers: p.servers, shares: p.shares, body: vector.UnsafeText(fragment)}
	reports := make([]exec.Report, len(p.servers))
	group, ctx := errgroup.WithContext(ctx)
	for i, server := range p.servers {
		group.Go(func() error {
			answer, err := p.call(ctx, server, t, deliver)
			if err != nil {
				return err
			}
			return codec.Read(answer, reports[i].Code)
		})
	}
	return reports, group.Wait()
}

// scan has all shares of a table scanned at once. deliver takes the rows of a streamed scan.
func (p *peers) scan(ctx context.Context, shares []Share, plan *scan.Plan, resources scan.Resources, deliver exec.Deliver) ([]*scan.Partial, error) {
	spec := plan.Portable()
	body := vector.UnsafeText(codec.Append(nil, spec.Code))
	partials := make([]*scan.Partial, len(shares))
	group, ctx := errgroup.WithContext(ctx)
	for i, share := range shares {
		group.Go(func() (err error) {
			defer pool.Recover(&err)
			answer, err := p.call(ctx, share.Server, task{kind: scanTask, number: share.Pin, body: body}, deliver)
			if err == nil {
				partials[i], err = plan.DecodePartial(ctx, answer, resources.Memory)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return partials, nil
}

// call names the server in a failure that is not the query's own.
func (p *peers) call(ctx context.Context, server string, t task, deliver exec.Deliver) ([]byte, error) {
	t.spillThreshold = p.spillThreshold
	message := codec.Append(make([]byte, 0, len(t.body)+64), t.code)
	answer, err := p.session.engine.network.Call(ctx, server, p.session.id, message, deliver)
	failure, answered := errors.AsType[*fault.Error](err)
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !answered:
		return nil, fault.New(fault.ServerNotResponding, "server %s: %v", server, err)
	case failure.Code == fault.Cancelled: // and not by the caller
		return nil, fault.New(fault.ShuttingDown, "server %s has stopped its part of the query", server)
	case isServerFault(failure):
		return nil, &fault.Error{Code: failure.Code, Message: "server " + server + ": " + failure.Message, Overloaded: failure.Overloaded}
	}
	return nil, failure
}

// isServerFault reports whether other servers might answer a query that has failed.
func isServerFault(err error) bool {
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return false
	}
	switch failure.Code {
	case fault.ServerNotResponding, fault.ShuttingDown, fault.SegmentsUnavailable, fault.SegmentMissing:
		return true
	}
	return failure.Overloaded
}

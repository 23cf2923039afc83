package broker

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
)

// dimension describes the route's version of a dimension table. The broker reads it only for the lookUps that it
// computes itself, such as those over groups.
func (b *Broker) dimension(r *route) *engine.Dimension {
	// A reload changes values but not the version, and has done so once the servers report it.
	reloads := 0
	for _, s := range r.segments {
		for _, replica := range r.table.Replicas(s.Name) {
			reloads += replica.Reload
		}
	}
	d := &engine.Dimension{ID: r.table.ID, Version: r.table.Version(), Edition: strconv.Itoa(reloads), Key: r.table.Schema.PrimaryKey}
	d.Read = func(ctx context.Context, scan *engine.Scan) (partial *engine.Partial, err error) {
		err = &engine.Exception{Code: engine.CodeSegmentsUnavailable, Message: "no running server holds dimension table " + r.table.Name()}
		for _, at := range b.bestHolders(r) {
			c := call{at: at.Instance}
			partial, _, c.err = b.servers.Scan(ctx, c.at, scan, server.ScanRequest{TableID: d.ID, Version: d.Version})
			if c.err == nil || queryFault(c.err) || ctx.Err() != nil {
				return partial, c.err
			}
			err = c.failure()
		}
		b.sync(ctx) // if the table has changed, the engine will find that out and plan again
		return nil, err
	}
	return d
}

// bestHolders returns the running servers, those first that are likeliest to have the whole table.
func (b *Broker) bestHolders(r *route) []peer {
	costOf := func(p peer) cost {
		c := b.suspicionOf(p.Run)
		for _, s := range r.segments {
			if replica := r.table.Replica(s.Name, p.ID); !replica.Serving() || replica.Hash != s.Hash {
				return c | unreported
			}
		}
		return c
	}
	return slices.SortedStableFunc(slices.Values(r.peers), func(p, q peer) int { return cmp.Compare(costOf(p), costOf(q)) })
}

package cluster

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/wire"
	"github.com/gamaydb/gamay/internal/refusal"
)

// locateLog returns the origin of the server that takes a table's pushed rows, or nothing if that is this node. It is
// the first running server of the first partition, so that a retry finds its idempotency key.
func (n *Node) locateLog(ctx context.Context, name string) (string, error) {
	view := n.cache.View()
	_, table := view.Halves(name)
	if table == nil || len(table.Partitions()) == 0 {
		return n.locate(ctx, string(meta.RoleServer))
	}
	for _, id := range table.Partitions()[0].Servers {
		switch server := view.Instance(id); {
		case id == n.self.ID:
			return "", nil
		case server != nil:
			return wire.Origin(server), nil
		}
	}
	return "", refusal.Unavailable.Errorf("nothing was stored, since the server that takes the rows of table %s is not running", name)
}

package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/cluster/wire"
)

// checkProtocols refuses to join nodes of another release, which could not be called, and might drop what they do not
// know from the records that they write. It allows for the sessions of nodes that were killed just now.
func (n *Node) checkProtocols(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(n.options.SessionTimeout, store.DefaultSessionTimeout)*3/2)
	defer cancel()
	var mismatch error
	_, _ = n.cache.Await(ctx, func(v *meta.View) bool {
		waiting := mismatch != nil
		mismatch = otherProtocol(v, n.self.ID)
		if mismatch != nil && !waiting {
			n.options.Logger.Warn("cannot join the cluster yet", "error", mismatch)
		}
		return mismatch == nil
	})
	return mismatch
}

func otherProtocol(v *meta.View, self string) error {
	for _, other := range v.Instances("") {
		if version := cmp.Or(other.Protocol, "1"); version != wire.Version && other.ID != self {
			return fmt.Errorf("node %s speaks version %s of the node protocol, and this release speaks %s: "+
				"stop every node of the cluster, then start them all with one release", other.ID, version, wire.Version)
		}
	}
	return nil
}

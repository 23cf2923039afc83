package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/broker"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upload"
	"github.com/gamaydb/gamay/cluster/wire"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Parts is how package httpapi reaches a node's machinery.
type Parts struct {
	// Node has the roles, of which any but the engine may be nil, and speaks the protocol between nodes.
	*wire.Node
	// Self is how the cluster knows this node.
	Self   *meta.Instance
	Broker *broker.Broker
	// Uploader is nil in a node without the controller role.
	Uploader *upload.Uploader
	Metrics  *metrics.Registry
	// TempDir is a folder for temporary files.
	TempDir string
	// Unguarded says that the node takes calls from other nodes without asking for a secret.
	Unguarded bool
	// View returns the metadata as it stands.
	View func() *meta.View
	// Locate returns the origin of a node that has a role, or nothing if this node has it.
	// For the controller role only the leader counts.
	Locate func(ctx context.Context, role string) (string, error)
	// LocateLog does the same for the server that takes a table's pushed rows.
	LocateLog func(ctx context.Context, table string) (string, error)
}

// Parts returns the node's machinery.
func (n *Node) Parts() Parts {
	return Parts{
		Node: n.roles, Broker: n.broker, Uploader: n.uploader, Metrics: n.metrics, Locate: n.locate, LocateLog: n.locateLog,
		Self:      &n.self,
		TempDir:   n.folder.path(tempFolder),
		Unguarded: n.options.ZooKeeper != "" && n.options.Secret == "",
		View:      n.cache.View,
	}
}

// electionTimeout is how long a request waits for a node to take it. It outlasts a handover between controllers.
const electionTimeout = 5 * time.Second

func (n *Node) locate(ctx context.Context, name string) (string, error) {
	role := meta.Role(name)
	if role != meta.RoleController && n.self.Has(role) {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()
	var found *meta.Instance
	if _, err := n.cache.Await(ctx, func(v *meta.View) bool { found = n.pick(v, role); return found != nil }); err != nil {
		err = refusal.Unavailable.Errorf("no %s is available to take this request", role)
		if c := n.roles.Controller; role == meta.RoleController && c != nil && c.WhyNotLeading() != nil {
			err = fmt.Errorf("%w: this one cannot take the lead: %w", err, c.WhyNotLeading())
		}
		return "", err
	}
	if found.ID == n.self.ID {
		return "", nil
	}
	return wire.Origin(found), nil
}

func (n *Node) pick(view *meta.View, role meta.Role) *meta.Instance {
	if role == meta.RoleController {
		return view.LiveLeader()
	}
	candidates, turn := view.Instances(role), n.turn.Add(1)
	for i := range candidates {
		if c := candidates[(turn+uint64(i))%uint64(len(candidates))]; !c.Stopping {
			return c
		}
	}
	return nil
}

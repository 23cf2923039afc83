// Package cluster runs a Gamay node inside your process, on its own or as a member of a cluster.
// Package httpapi serves it, and tables are created and fed through that API.
//
// Unlike gamay serve, it sets nothing for the whole process: no memory limit, and not GOMAXPROCS.
package cluster

import (
	"context"
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/cluster"
	internalengine "github.com/gamaydb/gamay/internal/engine"
)

// Options configure a node, as the flags of gamay serve do. Only DataDir is required.
type Options struct {
	// DataDir is the node's own folder. One node at a time may use it.
	DataDir string
	// Address is the HOST:PORT at which other nodes, and clients that ask for brokers, reach this node's HTTP API.
	Address string
	// Roles are any of controller, broker and server. None means all three, which a node without ZooKeeper needs.
	Roles []string

	// ZooKeeper, as HOST:PORT[,...][/chroot], makes the node a member of the cluster that keeps its metadata there.
	ZooKeeper string
	// ZooKeeperAuth is NAME:PASSWORD for digest authentication.
	ZooKeeperAuth string
	// SessionTimeout is how long ZooKeeper waits for a silent node before the cluster moves on. The default is 10 s.
	SessionTimeout time.Duration
	// ReplaceAfter is how long a server may be down before its replicas are made again. The default is 5 minutes.
	ReplaceAfter time.Duration
	// DeepStore is a folder or s3://bucket/prefix. The default is a folder in the controller's DataDir.
	DeepStore string
	// Secret is shared by all nodes, and goes with every call between them.
	Secret string
	// TLS, if set, says that the nodes listen with TLS, and is how this one verifies the others.
	TLS *tls.Config

	// Queries holds the limits on queries. They log to the node's Logger.
	Queries engine.Options
	// IngestMemory is the bytes that the rows of all consuming segments may hold.
	IngestMemory int64
	// BuildSlots is the number of segments that may be built at once. The default is half the cores.
	BuildSlots int
	// Variables are the environment variables that table configs may refer to as ${NAME}.
	Variables []string

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Node is a running node. To end it in order, call [Node.Drain], shut its HTTP server down, and call [Node.Close].
type Node cluster.Node

// Start opens the data folder and joins the cluster. It returns before the node's segments are loaded: see [Node.Ready].
// ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Node, error) {
	q := o.Queries
	node, err := cluster.Start(ctx, cluster.Options{
		DataDir: o.DataDir, Address: o.Address, Roles: o.Roles,
		ZooKeeper: o.ZooKeeper, ZooKeeperAuth: o.ZooKeeperAuth, SessionTimeout: o.SessionTimeout, ReplaceAfter: o.ReplaceAfter,
		DeepStore: o.DeepStore, Secret: o.Secret, TLS: o.TLS,
		Queries: internalengine.Options{
			Memory: q.Memory, QueryMemory: q.QueryMemory, MaxQueries: q.MaxQueries, Timeout: q.Timeout, SlowQuery: q.SlowQuery,
		},
		IngestMemory: o.IngestMemory, BuildSlots: o.BuildSlots, Variables: o.Variables, Logger: o.Logger,
	})
	return (*Node)(node), err
}

// ID returns the name under which the cluster knows the node. It is kept in the data folder.
func (n *Node) ID() string { return (*cluster.Node)(n).ID() }

// Ready returns nil while the node answers queries, and otherwise says why it does not.
func (n *Node) Ready() error { return (*cluster.Node)(n).Ready() }

// Query answers SQL over any of the cluster's tables. A failure is an [engine.Error] or the error of ctx.
// An answer that lacks the rows of some segments is a failure too.
func (n *Node) Query(ctx context.Context, sql string) (*engine.Result, error) {
	answer, err := (*cluster.Node)(n).Query(ctx, internalengine.Request{SQL: sql}, nil).Collect(ctx)
	return (*engine.Result)(answer), err
}

// Drain has the other nodes send their work elsewhere, and lets the commits under way finish.
// The node still answers whatever reaches it.
func (n *Node) Drain(ctx context.Context) error { return (*cluster.Node)(n).Drain(ctx) }

// Close stops the node and releases its data folder. Nothing that was acknowledged is lost, even without a drain.
func (n *Node) Close() error { return (*cluster.Node)(n).Close() }

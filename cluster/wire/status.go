package wire

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
)

var ping = operation[struct{}, struct{}]{"ping", "",
	func(context.Context, *Node, struct{}) (struct{}, error) { return struct{}{}, nil }}

// Ping returns once a node of any role has answered.
func (n *Node) Ping(ctx context.Context, at *meta.Instance) error {
	_, err := ping.call(ctx, n, at, struct{}{})
	return err
}

var paused = operation[string, map[int]server.ConsumingInfo]{"paused", meta.RoleServer,
	func(ctx context.Context, n *Node, tableID string) (map[int]server.ConsumingInfo, error) {
		return n.Server.Paused(ctx, tableID), nil
	}}

// Paused asks a server how far its partitions of a paused table are behind the stream.
func (n *Node) Paused(ctx context.Context, at *meta.Instance, tableID string) (map[int]server.ConsumingInfo, error) {
	return paused.call(ctx, n, at, tableID)
}

var rejectCounts = operation[string, map[int]int64]{"rejectCounts", meta.RoleServer,
	func(_ context.Context, n *Node, tableID string) (map[int]int64, error) {
		return n.Server.RejectCounts(tableID), nil
	}}

// RejectCounts asks a server how many messages of a table it has dropped, by partition.
func (n *Node) RejectCounts(ctx context.Context, at *meta.Instance, tableID string) (map[int]int64, error) {
	return rejectCounts.call(ctx, n, at, tableID)
}

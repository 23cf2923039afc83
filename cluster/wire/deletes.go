package wire

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/live"
)

var catchUp = operation[string, map[int]live.CaughtUp]{"catchUp", meta.RoleServer,
	func(ctx context.Context, n *Node, tableID string) (map[int]live.CaughtUp, error) {
		return n.Server.CatchUp(ctx, tableID)
	}}

// CatchUp has a server wait for its consuming segments of a table to reach the end of their stream.
func (n *Node) CatchUp(ctx context.Context, at *meta.Instance, tableID string) (map[int]live.CaughtUp, error) {
	return catchUp.call(ctx, n, at, tableID)
}

var hiddenVersions = operation[live.Versions, map[string]live.FileRows]{"hiddenVersions", meta.RoleServer,
	func(ctx context.Context, n *Node, of live.Versions) (map[string]live.FileRows, error) {
		return n.Server.HiddenVersions(ctx, of)
	}}

// HiddenVersions asks a server for the replaced rows that have the same keys as some others.
func (n *Node) HiddenVersions(ctx context.Context, at *meta.Instance, of live.Versions) (map[string]live.FileRows, error) {
	return hiddenVersions.call(ctx, n, at, of)
}

var offerDeletes = operation[live.DeletesOffer, struct{}]{"offerDeletes", meta.RoleServer,
	func(_ context.Context, n *Node, offer live.DeletesOffer) (struct{}, error) {
		return struct{}{}, n.Server.OfferDeletes(offer)
	}}

// OfferDeletes gives a server a file of deleted rows that is about to be committed.
func (n *Node) OfferDeletes(ctx context.Context, at *meta.Instance, offer live.DeletesOffer) error {
	_, err := offerDeletes.call(ctx, n, at, offer)
	return err
}

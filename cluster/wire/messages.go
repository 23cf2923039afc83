package wire

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (n *Node) leader() (*meta.Instance, error) {
	if leader := n.cache.View().LiveLeader(); leader != nil {
		return leader, nil
	}
	return nil, refusal.Unavailable.Errorf("no controller is leading")
}

var complete = operation[completion.Request, completion.Reply]{"complete", meta.RoleController,
	func(ctx context.Context, n *Node, request completion.Request) (completion.Reply, error) {
		return n.Controller.Commits.Complete(ctx, request)
	}}

// Complete sends a message of the completion protocol to the lead controller.
func (n *Node) Complete(ctx context.Context, request completion.Request) (completion.Reply, error) {
	leader, err := n.leader()
	if err != nil {
		return completion.Reply{}, err
	}
	return complete.call(ctx, n, leader, request)
}

var countRows = operation[server.TimesRequest, []server.Tally]{"countRows", meta.RoleServer,
	func(ctx context.Context, n *Node, request server.TimesRequest) ([]server.Tally, error) {
		return n.Server.CountRows(ctx, request)
	}}

// CountRows asks a server how many rows some segments have in some spans of time.
func (n *Node) CountRows(ctx context.Context, at *meta.Instance, request server.TimesRequest) ([]server.Tally, error) {
	return countRows.call(ctx, n, at, request)
}

var describe = operation[server.TimesRequest, map[string]completion.File]{"describe", meta.RoleServer,
	func(ctx context.Context, n *Node, request server.TimesRequest) (map[string]completion.File, error) {
		return n.Server.Describe(ctx, request)
	}}

// Describe asks a server what the records of some segments should say of their files.
func (n *Node) Describe(ctx context.Context, at *meta.Instance, request server.TimesRequest) (map[string]completion.File, error) {
	return describe.call(ctx, n, at, request)
}

var consuming = operation[string, map[string]server.ConsumingInfo]{"consuming", meta.RoleServer,
	func(ctx context.Context, n *Node, tableID string) (map[string]server.ConsumingInfo, error) {
		return n.Server.Consuming(ctx, tableID), nil
	}}

// Consuming asks a server to describe its consuming segments of a table.
func (n *Node) Consuming(ctx context.Context, at *meta.Instance, tableID string) (map[string]server.ConsumingInfo, error) {
	return consuming.call(ctx, n, at, tableID)
}

var rejected = operation[string, []server.Rejected]{"rejected", meta.RoleServer,
	func(_ context.Context, n *Node, tableID string) ([]server.Rejected, error) {
		return n.Server.Rejected(tableID), nil
	}}

// Rejected asks a server for the messages of a table that it dropped.
func (n *Node) Rejected(ctx context.Context, at *meta.Instance, tableID string) ([]server.Rejected, error) {
	return rejected.call(ctx, n, at, tableID)
}

var sizes = operation[server.ScanRequest, map[string]map[string]int64]{"sizes", meta.RoleServer,
	func(ctx context.Context, n *Node, request server.ScanRequest) (map[string]map[string]int64, error) {
		return n.Server.Sizes(ctx, request)
	}}

// Sizes asks a server for the bytes of some sealed segments, by column and kind of section.
func (n *Node) Sizes(ctx context.Context, at *meta.Instance, request server.ScanRequest) (map[string]map[string]int64, error) {
	return sizes.call(ctx, n, at, request)
}

var shapes = operation[server.ShapeRequest, []server.Shape]{"shapes", meta.RoleServer,
	func(ctx context.Context, n *Node, request server.ShapeRequest) ([]server.Shape, error) {
		return n.Server.Shapes(ctx, request)
	}}

// Shapes asks a server to measure some columns of some sealed segments.
func (n *Node) Shapes(ctx context.Context, at *meta.Instance, request server.ShapeRequest) ([]server.Shape, error) {
	return shapes.call(ctx, n, at, request)
}

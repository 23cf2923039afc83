package wire

import (
	"context"
	"errors"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/refusal"
)

const scanOperation = "scan"

// Scan has a server scan some segments. An *engine.Exception is the server's own answer; any other error means that
// there was none. Cancelling ctx closes the connection, which ends the scan over there.
func (n *Node) Scan(ctx context.Context, at *meta.Instance, scan *engine.Scan,
	request server.ScanRequest) (*engine.Partial, []server.Missing, error) {
	if at.ID == n.id {
		return n.Server.Scan(ctx, scan, request)
	}
	var timeout time.Duration // not a deadline, since the nodes' clocks may differ
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), time.Millisecond)
	}
	message, err := scan.AppendBinary(appendScanRequest(nil, timeout, request))
	if err != nil {
		return nil, nil, coded(err)
	}
	if message, err = n.exchange(ctx, at, scanOperation, message); err != nil {
		return nil, nil, err
	}
	missing, encoded, err := decodeScanReply(message)
	if err != nil || len(encoded) == 0 {
		return nil, missing, err
	}
	partial, err := scan.DecodePartial(ctx, encoded)
	return partial, missing, err
}

func serveScan(ctx context.Context, n *Node, call incoming) (Reply, error) {
	if n.Server == nil {
		return Reply{}, n.lacks(meta.RoleServer)
	}
	message, err := readMessage(call.body, call.size)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	timeout, request, encoded, err := decodeScanRequest(message)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	answer, err := n.runScan(ctx, encoded, request)
	if _, own := errors.AsType[*engine.Exception](err); own {
		return Reply{Bytes: appendScanFailure(nil, coded(err))}, nil
	}
	return Reply{Bytes: answer}, err
}

func (n *Node) runScan(ctx context.Context, encoded []byte, request server.ScanRequest) ([]byte, error) {
	scan, err := n.Engine.DecodeScan(encoded)
	if err != nil {
		return nil, err
	}
	defer scan.Release()
	partial, missing, err := n.Server.Scan(ctx, scan, request)
	if err != nil {
		return nil, err
	}
	answer := appendScanReply(nil, missing)
	if partial == nil {
		return answer, nil
	}
	return scan.AppendPartial(ctx, answer, partial)
}

func coded(err error) *engine.Exception {
	if own, ok := errors.AsType[*engine.Exception](err); ok {
		return own
	}
	return &engine.Exception{Code: engine.CodeInternal, Message: err.Error()}
}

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
	request server.ScanRequest) (*engine.Partial, server.Gaps, error) {
	if at.ID == n.id {
		return n.Server.Scan(ctx, scan, request)
	}
	call := scanCall{broker: n.id, request: request}
	if deadline, ok := ctx.Deadline(); ok {
		call.timeout = max(time.Until(deadline), time.Millisecond)
	}
	message, err := scan.AppendBinary(newMessage(call.code))
	if err != nil {
		return nil, server.Gaps{}, coded(err)
	}
	if message, err = n.exchange(ctx, at, scanOperation, message); err != nil {
		return nil, server.Gaps{}, err
	}
	var answer scanAnswer
	encoded, err := readHeader(message, answer.code)
	switch {
	case err != nil:
		return nil, server.Gaps{}, err
	case answer.failure != nil:
		return nil, server.Gaps{}, answer.failure
	case len(encoded) == 0:
		return nil, answer.gaps, nil
	}
	partial, err := scan.DecodePartial(ctx, encoded)
	return partial, answer.gaps, err
}

func serveScan(ctx context.Context, n *Node, call incoming) (Reply, error) {
	if n.Server == nil {
		return Reply{}, n.lacks(meta.RoleServer)
	}
	message, err := readMessage(call.body, call.size)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	var header scanCall
	encoded, err := readHeader(message, header.code)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	if header.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, header.timeout)
		defer cancel()
	}
	answer, err := n.runScan(ctx, encoded, &header)
	if failure, own := errors.AsType[*engine.Exception](err); own {
		return Reply{Bytes: newMessage((&scanAnswer{failure: failure}).code)}, nil
	}
	return Reply{Bytes: answer}, err
}

func (n *Node) runScan(ctx context.Context, encoded []byte, call *scanCall) ([]byte, error) {
	scan, err := n.Engine.DecodeScan(encoded)
	if err != nil {
		return nil, err
	}
	defer scan.Release()
	if id := call.request.Pin.Session; id != "" {
		n.Engine.OpenSession(id, scan, func(ctx context.Context) { n.watchSession(ctx, id, call.broker) })
	}
	partial, gaps, err := n.Server.Scan(ctx, scan, call.request)
	if err != nil {
		return nil, err
	}
	answer := newMessage((&scanAnswer{gaps: gaps}).code)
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

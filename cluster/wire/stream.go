package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/internal/refusal"
)

// A task of a session runs as a stream. The first call starts it, and each call is the credit for one chunk of its rows.
// The last answer says that it is the last, so a stream that breaks off can never be taken for a whole one.

const streamOperation = "stream"

// chunksAhead is how many chunks a task may make before it has the credit for them.
const chunksAhead = 2

// streamCall is the header of a call. A task follows that of the first.
type streamCall struct {
	session, stream string
	first           bool
}

func (call *streamCall) code(c *codec.Codec) {
	codec.Text(c, &call.session)
	codec.Text(c, &call.stream)
	codec.Bool(c, &call.first)
}

// streamAnswer is the header of a chunk or, if it is the last, of the task's answer.
type streamAnswer struct {
	last    bool
	failure *engine.Exception
}

func (answer *streamAnswer) code(c *codec.Codec) {
	codec.Bool(c, &answer.last)
	codec.Optional(c, &answer.failure, codeException)
}

// Call implements engine.Network.
func (n *Node) Call(ctx context.Context, node, session string, task []byte, deliver func([]byte) error) (_ []byte, err error) {
	if node == n.id {
		return n.Engine.Serve(ctx, session, task, deliver)
	}
	at := n.cache.View().Instance(node)
	if at == nil {
		return nil, errLeft
	}
	call, answer := streamCall{session, rand.Text(), true}, streamAnswer{}
	defer func() {
		if !answer.last {
			notify(n, node, stopStream, call.stream)
		}
	}()
	for ; ; call.first, task = false, nil {
		body, err := n.callOnce(ctx, at, append(newMessage(call.code), task...), &answer)
		switch {
		case err != nil:
			return nil, err
		case answer.failure != nil:
			return nil, answer.failure
		case answer.last:
			return body, nil
		}
		if err := deliver(body); err != nil {
			return nil, err
		}
	}
}

// callOnce makes a call of a stream, which must not be repeated: that would skip a chunk, or put one twice.
func (n *Node) callOnce(ctx context.Context, at *meta.Instance, message []byte, answer *streamAnswer) ([]byte, error) {
	request, err := n.newCall(ctx, at, streamOperation, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	delete(request.Header, "Idempotency-Key")
	if message, err = n.sendAndRead(request); err != nil {
		return nil, err
	}
	return readHeader(message, answer.code)
}

// stream is a task that runs for another node.
type stream struct {
	ctx    context.Context
	stop   context.CancelFunc
	chunks chan []byte
	// These are set before chunks is closed.
	answer []byte
	err    error
}

func serveStream(ctx context.Context, n *Node, call incoming) (Reply, error) {
	message, err := readMessage(call.body, call.size)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	var header streamCall
	task, err := readHeader(message, header.code)
	if err != nil {
		return Reply{}, refusal.Invalid.Wrap(err)
	}
	if header.first {
		if err := n.startStream(header, task); err != nil {
			return Reply{Bytes: newMessage((&streamAnswer{true, coded(err)}).code)}, nil
		}
	}
	found, ok := n.streams.Load(header.stream)
	if !ok {
		return Reply{}, refusal.Unavailable.Errorf("its part of the query has ended")
	}
	return found.(*stream).next(ctx)
}

func (n *Node) startStream(call streamCall, task []byte) error {
	session, err := n.Engine.SessionContext(call.session)
	if err != nil {
		return err
	}
	s := &stream{chunks: make(chan []byte, chunksAhead)}
	s.ctx, s.stop = context.WithCancel(session)
	n.streams.Store(call.stream, s)
	context.AfterFunc(s.ctx, func() { n.streams.Delete(call.stream) })
	go func() {
		defer close(s.chunks)
		s.answer, s.err = n.Engine.Serve(s.ctx, call.session, task, s.emit)
	}()
	return nil
}

func (s *stream) emit(chunk []byte) error {
	select {
	case s.chunks <- chunk:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// next waits for the stream's next chunk, or its end. A caller who hangs up ends it.
func (s *stream) next(ctx context.Context) (Reply, error) {
	defer context.AfterFunc(ctx, s.stop)()
	chunk, more := <-s.chunks
	answer := streamAnswer{last: !more}
	if !more {
		s.stop()
		chunk = s.answer
		answer.failure, _ = errors.AsType[*engine.Exception](s.err)
	}
	return Reply{Bytes: append(newMessage(answer.code), chunk...)}, nil
}

var stopStream = operation[string, struct{}]{"stopStream", meta.RoleServer, func(_ context.Context, n *Node, id string) (struct{}, error) {
	found, ok := n.streams.Load(id)
	if ok {
		found.(*stream).stop()
	}
	return struct{}{}, nil
}}

package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/internal/refusal"
)

// A task of a session runs as a stream. The first call starts it, and each call is the credit for one chunk of its rows.
// The last answer says that it is the last, so a stream that breaks off can never be taken for a whole one.
// Calls are numbered, and one that arrives twice is refused, since it would skip a chunk or put one again.

const streamOperation = "stream"

// chunksAhead is how many chunks a task may make before it has the credit for them.
const chunksAhead = 2

// streamCall is the header of a call. A task follows that of the first.
type streamCall struct {
	session, stream string
	number          int64 // from 0
}

func (call *streamCall) code(c *codec.Codec) {
	codec.Text(c, &call.session)
	codec.Text(c, &call.stream)
	codec.Int(c, &call.number)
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
	call, answer := streamCall{session, rand.Text(), 0}, streamAnswer{}
	defer func() {
		if !answer.last {
			notify(n, node, stopStream, call.stream)
		}
	}()
	for ; ; call.number, task = call.number+1, nil {
		body, err := n.exchange(ctx, at, streamOperation, append(newMessage(call.code), task...))
		if err == nil {
			body, err = readHeader(body, answer.code)
		}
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

// stream is a task that runs for another node. It is remembered until its session ends.
type stream struct {
	ctx    context.Context
	stop   context.CancelFunc
	chunks chan []byte
	calls  atomic.Int64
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
	if header.number == 0 {
		if err := n.startStream(header, task); err != nil {
			return Reply{Bytes: newMessage((&streamAnswer{true, coded(err)}).code)}, nil
		}
	}
	found, ok := n.streams.Load(header.stream)
	if !ok {
		return Reply{}, refusal.Unavailable.Errorf("its part of the query has ended")
	}
	s := found.(*stream)
	if !s.calls.CompareAndSwap(header.number, header.number+1) {
		return Reply{}, refusal.Unavailable.Errorf("a call for its part of the query arrived twice")
	}
	return s.next(ctx), nil
}

func (n *Node) startStream(call streamCall, task []byte) error {
	session, err := n.Engine.SessionContext(call.session)
	if err != nil {
		return err
	}
	s := &stream{chunks: make(chan []byte, chunksAhead)}
	s.ctx, s.stop = context.WithCancel(session)
	_, started := n.streams.LoadOrStore(call.stream, s)
	if started {
		s.stop()
		return nil
	}
	context.AfterFunc(session, func() { n.streams.Delete(call.stream) })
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
func (s *stream) next(ctx context.Context) Reply {
	defer context.AfterFunc(ctx, s.stop)()
	chunk, more := <-s.chunks
	answer := streamAnswer{last: !more}
	if !more {
		s.stop()
		chunk, s.answer = s.answer, nil
		answer.failure, _ = errors.AsType[*engine.Exception](s.err)
	}
	return Reply{Bytes: append(newMessage(answer.code), chunk...)}
}

var stopStream = operation[string, struct{}]{"stopStream", meta.RoleServer, func(_ context.Context, n *Node, id string) (struct{}, error) {
	found, ok := n.streams.Load(id)
	if ok {
		found.(*stream).stop()
	}
	return struct{}{}, nil
}}

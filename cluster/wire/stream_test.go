package wire

import (
	"bytes"
	"testing"
)

func TestAStreamRefusesACallThatArrivesTwice(t *testing.T) {
	n, s := new(Node), &stream{stop: func() {}, chunks: make(chan []byte, 2)}
	s.calls.Store(1)
	s.chunks <- []byte("first")
	s.chunks <- []byte("second")
	n.streams.Store("rows", s)
	pull := func(number int64) (string, error) {
		message := newMessage((&streamCall{stream: "rows", number: number}).code)
		reply, err := serveStream(t.Context(), n, incoming{body: bytes.NewReader(message), size: int64(len(message))})
		if err != nil {
			return "", err
		}
		chunk, err := readHeader(reply.Bytes, new(streamAnswer).code)
		return string(chunk), err
	}
	for _, call := range []struct {
		number int64
		want   string
	}{{1, "first"}, {1, ""}, {3, ""}, {2, "second"}} {
		got, err := pull(call.number)
		if got != call.want || (err == nil) != (call.want != "") {
			t.Errorf("call %d gives %q and %v, want %q", call.number, got, err, call.want)
		}
	}
}

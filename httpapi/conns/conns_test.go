package conns

import (
	"context"
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

func connect(t *testing.T, writeStall time.Duration) (client net.Conn, server *Conn) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if client, err = net.Dial("tcp", l.Addr().String()); err != nil {
		t.Fatal(err)
	}
	accepted, err := NewWatcher(t.Context(), writeStall).Watch(l).Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		accepted.Close()
	})
	return client, Of(accepted)
}

func TestHangUpEndsTheRequest(t *testing.T) {
	client, server := connect(t, time.Minute)
	ctx := server.Begin()
	if _, err := client.Write([]byte("the next request")); err != nil {
		t.Fatal(err)
	}
	if server.hungUp() {
		t.Fatal("unread bytes pass for a hang-up")
	}
	client.Close()
	select {
	case <-ctx.Done():
		if !errors.Is(context.Cause(ctx), ErrHungUp) {
			t.Errorf("cause is %v", context.Cause(ctx))
		}
	case <-time.After(time.Minute):
		t.Fatal("the hang-up went unnoticed")
	}
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	_, server := connect(t, 50*time.Millisecond)
	if _, err := server.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("write ends with %v", err)
	}
}

// Package conns gives each accepted connection a context that ends when its client hangs up, and a limit on how
// long a write may stall.
//
// Reading a socket in the background, as net/http does, costs a goroutine handoff per request. Here a request
// only flips a flag, and one goroutine polls the few sockets that are in the midst of a request.
package conns

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pollEvery  = 25 * time.Millisecond
	writePiece = 1 << 20
	maxUnsent  = 128 << 10
)

// ErrHungUp is the cause of a context whose connection has closed.
var ErrHungUp = fmt.Errorf("the client hung up: %w", context.Canceled)

// Watcher tracks the connections of any number of listeners.
type Watcher struct {
	ctx        context.Context
	writeStall time.Duration

	mu      sync.Mutex
	open    map[*Conn]struct{}
	polling bool
}

// NewWatcher returns a watcher whose connections' contexts all end with ctx.
// A client that takes less than a megabyte in writeStall loses its connection.
func NewWatcher(ctx context.Context, writeStall time.Duration) *Watcher {
	return &Watcher{ctx: ctx, writeStall: writeStall, open: map[*Conn]struct{}{}}
}

// Watch returns a listener whose connections are of type *Conn.
func (w *Watcher) Watch(l net.Listener) net.Listener { return listener{l, w} }

type listener struct {
	net.Listener
	watcher *Watcher
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	w := l.watcher
	c := &Conn{Conn: withDirectCalls(accepted), watcher: w, peer: accepted.RemoteAddr().String()}
	c.ctx, c.cancel = context.WithCancelCause(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open[c] = struct{}{}
	if !w.polling {
		w.polling = true
		go w.poll()
	}
	return c, nil
}

// poll runs for as long as there are connections.
func (w *Watcher) poll() {
	var busy []*Conn
	for more := true; more; {
		time.Sleep(pollEvery)
		busy, more = w.appendBusy(busy[:0])
		for _, c := range busy {
			if c.hungUp() {
				c.cancel(ErrHungUp)
			}
		}
	}
}

func (w *Watcher) appendBusy(dst []*Conn) (_ []*Conn, anyOpen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.open {
		if c.busy.Load() {
			dst = append(dst, c)
		}
	}
	w.polling = len(w.open) > 0
	return dst, w.polling
}

// Conn is a watched connection.
type Conn struct {
	net.Conn
	watcher *Watcher
	peer    string
	ctx     context.Context
	cancel  context.CancelCauseFunc
	busy    atomic.Bool
}

// Of returns the watched connection that c is, or that lies under its TLS.
func Of(c net.Conn) *Conn {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return c.(*Conn)
}

// Peer returns the client's address.
func (c *Conn) Peer() string { return c.peer }

// Begin marks the start of a request. Until End, a hang-up ends the returned context.
func (c *Conn) Begin() context.Context {
	c.busy.Store(true)
	return c.ctx
}

// End marks the end of a request.
func (c *Conn) End() { c.busy.Store(false) }

// Write renews the deadline for each piece, so a large reply may take as long as it keeps moving.
func (c *Conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.watcher.writeStall)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writePiece)])
			written += n
		}
	}
	return written, err
}

// LimitUnsent keeps the kernel from taking megabytes of a reply that the client is slow to read, since a container's
// limit counts those too. Bytes that are on their way are not limited, so a fast client loses nothing.
func (c *Conn) LimitUnsent() {
	_ = c.control(func(fd int) { _ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent) })
}

// Close ends the connection and its context.
func (c *Conn) Close() error {
	c.cancel(ErrHungUp)
	c.watcher.mu.Lock()
	delete(c.watcher.open, c)
	c.watcher.mu.Unlock()
	return c.Conn.Close()
}

func (c *Conn) hungUp() (gone bool) {
	err := c.control(func(fd int) {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: peerClosed}}, 0)
		gone = ready > 0
	})
	return gone || err != nil
}

// control calls use with the connection's socket, if it has one.
func (c *Conn) control(use func(fd int)) error {
	socket, ok := c.Conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

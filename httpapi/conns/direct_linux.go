//go:build !race

package conns

import (
	"net"
	"syscall"
	"unsafe"
)

// maxDirect is the most bytes that one direct call moves, so that it takes only microseconds.
const maxDirect = 32 << 10

// direct reads and writes a socket without telling the runtime of the system call. The socket never blocks, so there is
// nothing to prepare for. When it is told, the runtime wakes its monitor thread, which then hands the processor to
// another thread if the call outlasts 20 µs, as a write to a local client does.
//
// The race detector learns the order of events from ordinary reads and writes, so it gets those.
type direct struct {
	net.Conn
	syscall.RawConn
	reading, writing transfer
}

// transfer is one system call. Its attempt is made once, as a closure for each call would be garbage.
type transfer struct {
	trap    uintptr
	bytes   []byte
	moved   int
	attempt func(fd uintptr) (done bool)
}

func withDirectCalls(conn net.Conn) net.Conn {
	socket, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	d := &direct{Conn: conn, RawConn: raw, reading: transfer{trap: syscall.SYS_READ}, writing: transfer{trap: syscall.SYS_WRITE}}
	d.reading.attempt, d.writing.attempt = d.reading.call, d.writing.call
	return d
}

func (t *transfer) call(fd uintptr) (done bool) {
	n, _, errno := syscall.RawSyscall(t.trap, fd, uintptr(unsafe.Pointer(&t.bytes[0])), uintptr(len(t.bytes)))
	if errno == 0 {
		t.moved = int(n)
	}
	return errno != syscall.EAGAIN
}

// run returns the bytes that were moved. Whatever else happens is left for an ordinary call to meet again and report.
func (t *transfer) run(await func(func(uintptr) bool) error, p []byte) int {
	if len(p) == 0 || len(p) > maxDirect {
		return 0
	}
	t.bytes, t.moved = p, 0
	_ = await(t.attempt)
	t.bytes = nil
	return t.moved
}

func (d *direct) Read(p []byte) (int, error) {
	if n := d.reading.run(d.RawConn.Read, p); n > 0 {
		return n, nil
	}
	return d.Conn.Read(p)
}

func (d *direct) Write(p []byte) (int, error) {
	n := d.writing.run(d.RawConn.Write, p)
	if n == len(p) {
		return n, nil
	}
	more, err := d.Conn.Write(p[n:])
	return n + more, err
}

func (d *direct) SyscallConn() (syscall.RawConn, error) { return d.RawConn, nil }

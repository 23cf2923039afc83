// Package linktest puts a link that a test can break between a client and a server on loopback.
package linktest

import (
	"net"
	"sync"
	"testing"
)

// Link forwards connections to one address.
type Link struct {
	listener net.Listener

	mu          sync.Mutex
	conns       map[net.Conn]bool
	cut         bool
	dropReplies bool
	resumed     chan struct{} // not nil while the link is stalled
	rewrite     func(data []byte, reply bool) []byte
}

// New returns a link to target, which lasts until the test ends.
func New(t testing.TB, target string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{listener: listener, conns: map[net.Conn]bool{}}
	t.Cleanup(func() {
		listener.Close()
		l.Cut()
		l.Resume()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, target)
		}
	}()
	return l
}

// Address returns the host:port that clients should dial.
func (l *Link) Address() string { return l.listener.Addr().String() }

// Cut closes every connection, and each new one, until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for conn := range l.conns {
		conn.Close()
	}
	clear(l.conns)
}

// DropReplies lets requests through, and discards what the server sends, until Mend.
func (l *Link) DropReplies() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropReplies = true
}

// Stall holds back all that is sent either way, without closing anything, until Resume.
func (l *Link) Stall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resumed == nil {
		l.resumed = make(chan struct{})
	}
}

// Resume ends a stall, and delivers what was held back.
func (l *Link) Resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resumed != nil {
		close(l.resumed)
		l.resumed = nil
	}
}

// Rewrite has the data of each read go through a function, or through none if that is nil.
func (l *Link) Rewrite(rewrite func(data []byte, reply bool) []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rewrite = rewrite
}

// Mend makes the link work again, for new connections.
func (l *Link) Mend() {
	l.Cut()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut, l.dropReplies = false, false
}

func (l *Link) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	l.mu.Lock()
	cut := l.cut
	l.conns[client] = true
	l.mu.Unlock()
	if !cut {
		go l.forward(server, client, false)
		l.forward(client, server, true)
	}
}

func (l *Link) forward(to, from net.Conn, replies bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.mu.Lock()
		drop, resumed, rewrite := replies && l.dropReplies, l.resumed, l.rewrite
		l.mu.Unlock()
		if resumed != nil {
			<-resumed
		}
		data := buffer[:n]
		if rewrite != nil {
			data = rewrite(data, replies)
		}
		if len(data) > 0 && !drop {
			_, err = to.Write(data)
		}
		if err != nil {
			return
		}
	}
}

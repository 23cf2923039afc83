package store

import (
	"net"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// dialWithHandshakeLimit gives up on a server that accepts a connection and says nothing, as one that is starting
// can. The client would wait for more than six session timeouts, and so outlast its session.
func dialWithHandshakeLimit(limit time.Duration) zk.Dialer {
	return func(network, address string, timeout time.Duration) (net.Conn, error) {
		conn, err := net.DialTimeout(network, address, timeout)
		if err != nil {
			return nil, err
		}
		return &handshakeConn{Conn: conn, limit: limit}, nil
	}
}

type handshakeConn struct {
	net.Conn
	limit time.Duration
	first sync.Once
}

// SetReadDeadline shortens the first deadline, which is that of the handshake.
func (c *handshakeConn) SetReadDeadline(deadline time.Time) error {
	c.first.Do(func() { deadline = time.Now().Add(c.limit) })
	return c.Conn.SetReadDeadline(deadline)
}

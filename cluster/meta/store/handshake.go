package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// dialWithHandshakeLimit gives up on a server that accepts a connection and says nothing, as one that is starting
// can. The client would wait for more than six session timeouts, and so outlast its session.
func dialWithHandshakeLimit(limit time.Duration, secure func() *tls.Config, log *slog.Logger) zk.Dialer {
	return func(network, address string, timeout time.Duration) (net.Conn, error) {
		conn, err := net.DialTimeout(network, address, timeout)
		if err != nil {
			return nil, err
		}
		if secure != nil {
			if conn, err = startTLS(conn, address, secure(), limit); err != nil {
				log.Warn("cannot speak TLS to ZooKeeper", "address", address, "error", err)
				return nil, err
			}
		}
		return &handshakeConn{Conn: conn, limit: limit}, nil
	}
}

// startTLS closes conn if it fails.
func startTLS(conn net.Conn, address string, config *tls.Config, limit time.Duration) (net.Conn, error) {
	config = config.Clone()
	host, _, _ := net.SplitHostPort(address) // without a host, the handshake fails
	config.ServerName = cmp.Or(config.ServerName, host)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // the handshake's error says more
		return nil, err
	}
	return secured, nil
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

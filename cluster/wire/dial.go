package wire

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

const dialTimeout = 2 * time.Second

var errLeft = errors.New("it has left the cluster")

// dial opens a connection that is closed when the node at its other end leaves the cluster. A frozen node neither
// answers nor hangs up, so this is what frees every caller to try elsewhere, at no cost to a call.
func (n *Node) dial(ctx context.Context, network, address string) (net.Conn, error) {
	running := n.cache.View().Instances("")
	i := slices.IndexFunc(running, func(at *meta.Instance) bool { return at.Address() == address })
	if i < 0 {
		return nil, errLeft
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	left := func(v *meta.View) bool {
		now := v.Instance(running[i].ID)
		return now == nil || now.Run != running[i].Run
	}
	open, closed := context.WithCancel(context.Background())
	go func() {
		if _, err := n.cache.Await(open, left); err == nil {
			_ = conn.Close() // whoever uses it gets the error
		}
	}()
	return watchedConn{conn, closed}, nil
}

type watchedConn struct {
	net.Conn
	closed func()
}

func (c watchedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// Package nodetest runs a node and its HTTP API inside a test's own process.
package nodetest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
)

// Node is a running node with a client for it.
type Node struct {
	apitest.Client
	Node *cluster.Node
	// Stop ends the node without draining it. The end of the test does so too.
	Stop func()
}

// Start runs a node on a free loopback port, by default in a new folder, and waits until it is ready.
func Start(t testing.TB, options cluster.Options, api httpapi.Options) Node {
	t.Helper()
	node, err := TryStart(t, options, api)
	return ready(t, node, err)
}

// StartBehindLink is Start for a node that the others reach only through a link, which the test can cut.
func StartBehindLink(t testing.TB, options cluster.Options, api httpapi.Options) (Node, *linktest.Link) {
	t.Helper()
	listener := listen(t)
	link := linktest.New(t, listener.Addr().String())
	options.Address = link.Address()
	node, err := start(t, listener, options, api)
	return ready(t, node, err), link
}

func ready(t testing.TB, node Node, err error) Node {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	apitest.Eventually(t, node.Node.Ready)
	return node
}

// TryStart is Start for a node that may refuse to start. It does not wait for it to be ready.
func TryStart(t testing.TB, options cluster.Options, api httpapi.Options) (Node, error) {
	t.Helper()
	listener := listen(t)
	options.Address = listener.Addr().String()
	return start(t, listener, options, api)
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func start(t testing.TB, listener net.Listener, options cluster.Options, api httpapi.Options) (Node, error) {
	t.Helper()
	options.DataDir = cmp.Or(options.DataDir, t.TempDir())
	options.Logger = cmp.Or(options.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	api.Logger = options.Logger
	node, err := cluster.Start(t.Context(), options)
	if err != nil {
		return Node{}, errors.Join(err, listener.Close())
	}
	server, err := httpapi.New(node, api)
	if err != nil {
		t.Fatal(errors.Join(err, listener.Close(), node.Close()))
	}
	go func() { _ = server.Serve(listener) }() // if it fails, so does every request
	stop := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // a test may leave a request hanging on purpose
		_ = listener.Close()     // in case Serve had not begun
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	scheme := "http://"
	if api.TLS != nil {
		scheme = "https://"
	}
	return Node{apitest.Client{T: t, URL: scheme + listener.Addr().String()}, node, stop}, nil
}

// Package httpapi serves the HTTP API and the console of a node that package cluster has started.
// docs/api.md describes the routes, and docs/security.md the users.
package httpapi

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"

	"github.com/gamaydb/gamay/cluster"
	internalcluster "github.com/gamaydb/gamay/internal/cluster"
	"github.com/gamaydb/gamay/internal/httpapi"
)

// Options say who may use a server, and how.
type Options struct {
	// UsersFile names the file of users and their roles. Without one every caller is an admin, so listen on loopback only.
	// With one, a member of a cluster also needs [cluster.Options.Secret].
	UsersFile string
	// Hosts are the names, besides localhost and IP addresses, that a server without users answers to.
	Hosts []string
	// Sources are the folders and URL prefixes that /ingestFromURI may read. By default there are none.
	Sources []string
	// MaxUpload is the most bytes that one file or segment may have. The default is 64 GiB.
	MaxUpload int64
	// TLS, if set, is spoken on every listener.
	TLS *tls.Config
	// Profiling serves Go's profiles under /debug/pprof/.
	Profiling bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Server answers HTTP requests for one node.
type Server httpapi.Server

// New returns the server of a node, which does not listen yet. Call it once for each node.
func New(node *cluster.Node, o Options) (*Server, error) {
	server, err := httpapi.New((*internalcluster.Node)(node), httpapi.Options{
		UsersFile: o.UsersFile, Hosts: o.Hosts, Sources: o.Sources, MaxUpload: o.MaxUpload, TLS: o.TLS, Profiling: o.Profiling, Logger: o.Logger,
	})
	return (*Server)(server), err
}

// Serve answers the listener's connections until [Server.Shutdown]. It may run for several listeners at once.
func (s *Server) Serve(listener net.Listener) error { return (*httpapi.Server)(s).Serve(listener) }

// Shutdown closes the listeners and waits for the requests under way. Those still running when ctx ends are cancelled.
func (s *Server) Shutdown(ctx context.Context) error { return (*httpapi.Server)(s).Shutdown(ctx) }

package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/wire"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Options configure a node. Only DataDir is required.
type Options struct {
	// DataDir is the node's own folder. One process at a time may use it.
	DataDir string
	// Address is the HOST:PORT at which other nodes, and clients that ask for brokers, reach this node's HTTP API.
	Address string
	// Roles are any of controller, broker and server. None means all three.
	Roles []string

	// ZooKeeper, as HOST:PORT[,...][/chroot], replaces the embedded metadata store.
	ZooKeeper string
	// ZooKeeperAuth is NAME:PASSWORD for digest authentication.
	ZooKeeperAuth string
	// ZooKeeperTLS, if set, gives the TLS settings for each new connection to ZooKeeper.
	ZooKeeperTLS func() *tls.Config
	// SessionTimeout is how long ZooKeeper waits for a silent node before the cluster moves on. The default is 10 s.
	SessionTimeout time.Duration
	// ReplaceAfter is how long a server may be down before its replicas are made again. The default is 5 minutes.
	ReplaceAfter time.Duration
	// DeepStore is a folder or s3://bucket/prefix. The default is a folder in each controller's DataDir, with a copy of every file.
	DeepStore string
	// Secret is shared by all nodes, and goes with every call between them.
	Secret string
	// TLS, if set, says that the nodes listen with TLS, and is how this one verifies the others.
	TLS *tls.Config
	// Authorities, if set, gives the RootCAs of TLS for each new connection, so that they can change.
	Authorities func() *x509.CertPool

	// MemoryLimit is the bytes within which queries, requests, consuming segments, builds and key maps must all fit,
	// with their garbage. The default is 10 GiB.
	MemoryLimit int64
	// Queries holds the limits on queries.
	Queries engine.Options
	// IngestMemory is the bytes that the rows of all consuming segments may hold. The default is a quarter of MemoryLimit.
	IngestMemory int64
	// BuildSlots is the number of segments that may be built at once. The default is half the cores.
	BuildSlots int
	// ColdCache is the disk that a server's copies of cold segments may take. The default is 10 GiB.
	ColdCache int64
	// Variables are the environment variables that table configs may refer to as ${NAME}.
	Variables []string

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// FS stands in for vfs.OS.
	FS vfs.FS
}

// instance returns the node as the cluster is to see it, with the id that it takes if its folder is new.
// That id follows from the address, so a node that comes back with an empty disk gets its segments back.
func (o *Options) instance() (self meta.Instance, err error) {
	if o.DataDir == "" {
		return self, errors.New("a node needs a data folder")
	}
	if _, err := dialect.Parse(cmp.Or(o.Queries.Dialect, "standard")); err != nil {
		return self, err
	}
	host, port, err := net.SplitHostPort(cmp.Or(o.Address, "127.0.0.1:9000"))
	if err == nil {
		self.Port, err = strconv.Atoi(port)
	}
	if err != nil {
		return self, fmt.Errorf("address %q is not HOST:PORT", o.Address)
	}
	self.Host, self.TLS, self.Protocol = host, o.TLS != nil, wire.Version
	if self.Roles, err = o.roles(); err != nil {
		return self, err
	}
	kind := "Controller"
	if self.Has(meta.RoleServer) {
		kind = "Server"
	} else if self.Has(meta.RoleBroker) {
		kind = "Broker"
	}
	self.ID = fmt.Sprintf("%s_%s_%d", kind, self.Host, self.Port)
	return self, nil
}

func (o *Options) roles() ([]meta.Role, error) {
	all := []meta.Role{meta.RoleController, meta.RoleBroker, meta.RoleServer}
	for _, name := range o.Roles {
		if !slices.Contains(all, meta.Role(name)) {
			return nil, fmt.Errorf("%q is not a role: use controller, broker or server", name)
		}
	}
	if len(o.Roles) == 0 {
		return all, nil
	}
	roles := slices.DeleteFunc(slices.Clone(all), func(role meta.Role) bool { return !slices.Contains(o.Roles, string(role)) })
	if o.ZooKeeper == "" && len(roles) < len(all) {
		return nil, errors.New("a node without ZooKeeper is the whole cluster, so it needs all three roles")
	}
	return roles, nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/reload"
)

func init() { commands = append(commands, newServeCommand) }

// service is a node with its HTTP API, as the flags describe it.
type service struct {
	node         cluster.Options
	api          httpapi.Options
	logs         logFlags
	exposure     exposure
	certificates certificates
	drainTimeout time.Duration
}

func newServeCommand() *cobra.Command {
	s := &service{}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a node: on its own, or as part of a cluster",
		Long: `Serve runs the controller, broker and server roles in one process, on an embedded metadata store.
With --zookeeper the node joins a cluster instead, in the roles that --roles names.

SIGTERM lets running queries and commits finish before the node exits. SIGHUP reloads the users and
certificates, as a change to their files does, and opens the audit log anew.`,
		Example: `  gamay serve --data-dir ./data
  gamay serve --data-dir /var/lib/gamay --listen 0.0.0.0:9000 --users users.yaml --tls-cert cert.pem --tls-key key.pem
  gamay serve --data-dir ./s1 --listen 127.0.0.1:9001 --zookeeper 127.0.0.1:2181/gamay --roles server`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if s.node.DataDir == "" {
				return errors.New("--data-dir is required")
			}
			return s.run(command, nil)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.node.DataDir, "data-dir", "", "folder for this node's data")
	s.exposure.declare(flags, &s.api)
	s.certificates.declare(flags)
	s.declareCluster(flags)
	s.declareLimits(flags)
	s.logs.declare(flags, "info")
	return command
}

func (s *service) declareCluster(flags *pflag.FlagSet) {
	flags.StringVar(&s.node.ZooKeeper, "zookeeper", "", "HOST:PORT[,...][/chroot] of the cluster's ZooKeeper")
	flags.StringVar(&s.node.ZooKeeperAuth, "zookeeper-auth", "", "NAME:PASSWORD for ZooKeeper's digest authentication")
	flags.DurationVar(&s.node.SessionTimeout, "session-timeout", 10*time.Second, "silence after which the cluster gives a node up")
	flags.DurationVar(&s.node.ReplaceAfter, "replace-after", 5*time.Minute, "time a server may be down before its replicas are made again")
	flags.StringSliceVar(&s.node.Roles, "roles", []string{"controller", "broker", "server"}, "what this node does")
	flags.StringVar(&s.node.DeepStore, "deep-store", "", "DIR or s3://bucket/prefix (default: a folder in the controller's --data-dir)")
	flags.StringVar(&s.node.Address, "advertise", "", "HOST:PORT at which others reach this node (default: the first --listen)")
	flags.StringVar(&s.node.Secret, "cluster-secret", "", "secret that all nodes share; better set as GAMAY_CLUSTER_SECRET")
	flags.StringSliceVar(&s.node.Variables, "expose-env", nil, "environment variables that table configs may use as ${NAME}")
}

func (s *service) declareLimits(flags *pflag.FlagSet) {
	queries := &s.node.Queries
	flags.StringVar(&queries.Dialect, "dialect", "", "SQL of the queries and new transforms that do not choose one: standard (the default) or pinot")
	flags.Var((*byteSize)(&s.node.MemoryLimit), "memory-limit", "memory for the process, apart from mapped files (default: 75% of the machine's)")
	flags.Var((*byteSize)(&queries.Memory), "query-memory-total", "memory for all running queries (default: 40% of the limit)")
	flags.Var((*byteSize)(&queries.QueryMemory), "query-memory", "memory for one query (default: half of the total)")
	flags.StringVar(&queries.SpillFolder, "spill-dir", "", "folder for the rows that queries have no memory for (default: the data folder)")
	flags.Var((*byteSize)(&queries.SpillQuota), "spill-quota", "disk that all running queries may use there (default: 16G)")
	flags.DurationVar(&s.api.CursorExpiry, "cursor-expiry", httpapi.DefaultCursorExpiry, "time for which the rows of a cursor are kept")
	flags.IntVar(&queries.MaxQueries, "max-queries", 1024, "queries that may run or wait at once")
	flags.DurationVar(&queries.Timeout, "query-timeout", 10*time.Second, "time for a query that sets none, on a table that sets none")
	flags.DurationVar(&queries.SlowQuery, "slow-query", time.Second, "time from which a query is logged as slow")
	flags.Var((*byteSize)(&s.node.IngestMemory), "ingest-memory", "memory for consuming segments (default: 25% of the limit)")
	flags.IntVar(&s.node.BuildSlots, "build-slots", 0, "segments that may be built at once (default: half the cores)")
	flags.Var((*byteSize)(&s.node.ColdCache), "cold-cache", "disk for the cold segments that queries have fetched (default: 10G)")
	s.api.MaxUpload = httpapi.DefaultMaxUpload
	flags.Var((*byteSize)(&s.api.MaxUpload), "max-upload", "size of one uploaded file or segment")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", defaultDrainTimeout, "time for queries and commits to finish after SIGTERM")
	flags.BoolVar(&s.api.Profiling, "pprof", false, "serve CPU and memory profiles under /debug/pprof/")
}

const defaultDrainTimeout = 25 * time.Second // within the 30 s that Kubernetes allows

// run serves until the command's context ends. alongside, if set, runs meanwhile, and its failure ends the service.
func (s *service) run(command *cobra.Command, alongside func(ctx context.Context, at net.Addr) error) (err error) {
	if s.node.Logger, err = s.logs.logger(command); err != nil {
		return err
	}
	s.api.Logger, s.api.Version = s.node.Logger, release()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	certificates, err := s.certificates.open(&s.node, &s.api)
	if err != nil {
		return err
	}
	for _, files := range certificates {
		go files.Watch(command.Context())
	}
	listeners, err := s.exposure.open(&s.node, &s.api)
	if err != nil {
		return err
	}
	defer closeListeners(listeners)
	s.shareMachine()

	node, err := cluster.Start(command.Context(), s.node)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	go limitHeap(command.Context(), node.Parts().Engine.Budget())
	api, err := httpapi.New(node, s.api)
	if err != nil {
		return err
	}
	defer s.drain(node, api)
	go reloadOn(command.Context(), hangups, api, certificates)

	failed := make(chan error, len(listeners)+1)
	for _, listener := range listeners {
		s.node.Logger.Info("listening", "address", listener.Addr().String(), "node", node.ID())
		go func() { failed <- fmt.Errorf("listener %s has stopped: %w", listener.Addr(), api.Serve(listener)) }()
	}
	releaseStartupPages()
	go collectWhenIdle(command.Context())
	if alongside != nil {
		go func() { failed <- alongside(command.Context(), listeners[0].Addr()) }()
	}
	select {
	case err = <-failed:
	case <-command.Context().Done():
	}
	if command.Context().Err() != nil {
		return nil
	}
	return err
}

// reloadOn reloads at each signal. What fails is logged, and stays as it was.
func reloadOn(ctx context.Context, signals <-chan os.Signal, api *httpapi.Server, certificates []*reload.Files) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		for _, files := range certificates {
			_ = files.Reload()
		}
		_ = api.Reload()
	}
}

// shareMachine sets what concerns the whole process.
func (s *service) shareMachine() {
	pool.Default.LeaveRoomForNetwork()
	ballast = make([]byte, 16<<20)
	s.node.MemoryLimit = cmp.Or(s.node.MemoryLimit, defaultMemoryLimit())
}

func (s *service) drain(node *cluster.Node, api *httpapi.Server) {
	s.node.Logger.Info("draining", "timeout", s.drainTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), s.drainTimeout)
	defer cancel()
	if err := errors.Join(node.Drain(ctx), api.Shutdown(ctx)); err != nil {
		s.node.Logger.Warn("stopping with work unfinished; nothing that was acknowledged is lost", "error", err)
	}
}

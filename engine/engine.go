// Package engine answers SQL over segments. It knows no network and no cluster.
//
// The node that is asked plans a query as a tree of operators. Its leaves are scans, which a Table runs wherever
// its segments lie, through Engine.Execute. Their partial results merge exactly.
package engine

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/internal/vfs"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/dimension"
	"github.com/gamaydb/gamay/engine/ordinal"
)

// Options are an engine's limits. A zero field takes its default.
type Options struct {
	// Name identifies the node in replies and in $hostName.
	Name string
	// Dialect is that of the queries which do not choose one: standard, which is the default, or pinot.
	Dialect string
	// Budget is the memory that queries share with the rest of the process. By default the engine has one of its own.
	Budget *budget.Pool
	// Memory is the bytes that all running queries may hold together. The default is their share of Budget, or 4 GiB.
	Memory int64
	// QueryMemory is the bytes that one query may hold. The default is half of Memory.
	QueryMemory int64
	// SpillFolder holds the rows that queries have no memory for. The default is the system's folder for temporary files.
	SpillFolder string
	// FS stands in for vfs.OS when those are written.
	FS vfs.FS
	// SpillQuota is the bytes that all running queries may keep there. The default is 16 GiB.
	SpillQuota int64
	// MaxQueries bounds the queries that run or wait. One table may have three quarters. The default is 1,024.
	MaxQueries int
	// Timeout applies where neither the query nor its table sets one. The default is 10 s.
	Timeout time.Duration
	// SlowQuery is the time from which a query is logged and listed as slow. The default is 1 s.
	SlowQuery time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Engine plans and runs queries. It is safe for concurrent use, and needs no closing.
// All engines of a process share one pool of workers.
type Engine struct {
	options    Options
	memory     budget.Server
	disk       spill.Space
	ordinals   ordinal.Cache
	dimensions dimension.Cache
	plans      planCache
	network    Network // nil outside a node

	mu         sync.Mutex
	lastID     uint64
	running    map[uint64]*query
	tables     map[string]*tableLoad
	users      map[string]*userLoad
	usersKept  int // by the last sweep
	contention contention
	scans      int // and sessions, for other nodes
	sessions   map[string]*session
	slow       []QueryInfo
	// overflowed holds hashes of the queries whose numbers outgrew 64 bits after they had sent rows.
	overflowed []uint64
}

// New returns an engine.
func New(o Options) *Engine {
	if o.Budget == nil {
		o.Budget = budget.NewPool(0)
	}
	o.Memory = cmp.Or(o.Memory, max(o.Budget.Share(budget.Queries), o.QueryMemory))
	o.Budget.SetShare(budget.Queries, o.Memory)
	o.QueryMemory = cmp.Or(o.QueryMemory, o.Memory/2)
	o.Dialect = cmp.Or(o.Dialect, "standard")
	o.MaxQueries = cmp.Or(o.MaxQueries, 1024)
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	o.SlowQuery = cmp.Or(o.SlowQuery, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	e := &Engine{
		options:  o,
		memory:   budget.Server{Pool: o.Budget, PerQuery: o.QueryMemory},
		disk:     spill.Space{FS: o.FS, Folder: o.SpillFolder, Quota: cmp.Or(o.SpillQuota, 16<<30)},
		ordinals: ordinal.Cache{Limit: int(o.Memory / 8)},
		plans:    planCache{limit: int(min(o.Memory/64, maxCachedBytes)), plans: map[string]*cachedPlan{}},
		lastID:   uint64(time.Now().UnixMilli()) * 1000, // so that ids do not repeat after a restart
		running:  map[uint64]*query{},
		sessions: map[string]*session{},
		tables:   map[string]*tableLoad{},
		users:    map[string]*userLoad{},
	}
	e.dimensions = dimension.Cache{Memory: &e.memory, Limit: int(o.Memory / 4)}
	return e
}

// Disk returns the space for what queries keep on disk.
func (e *Engine) Disk() *spill.Space { return &e.disk }

// Budget returns the memory that the engine shares with the rest of its node.
func (e *Engine) Budget() *budget.Pool { return e.options.Budget }

package cluster

import (
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/metrics"
)

// newBudget returns the memory that all of the node's roles share.
func (n *Node) newBudget() *budget.Pool {
	pool := budget.NewPool(n.options.MemoryLimit)
	pool.SetShare(budget.Rows, n.options.IngestMemory)
	n.metrics.GaugeFunc("memory_limit_bytes", "The memory that the process may take.", nil,
		func(emit metrics.Emit) { emit(float64(pool.Limit())) })
	n.metrics.GaugeFunc("memory_bytes", "Memory that is held or reserved, by what it is for.", []string{"use"},
		func(emit metrics.Emit) {
			pool.Each(func(use budget.Use, bytes int64) { emit(float64(bytes), use.String()) })
		})
	n.metrics.GaugeFunc("memory_waiters", "Requests, queries and builds that wait for memory.", nil,
		func(emit metrics.Emit) { emit(float64(pool.Waiting())) })
	return pool
}

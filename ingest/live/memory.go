package live

import (
	"sync"

	"github.com/gamaydb/gamay/engine/budget"
)

// memory shares out the bytes that consumed rows may hold. Half of the limit is for segments that still grow.
// The other half leaves room for those that wait to be built, so that ingestion need not pause for them.
type memory struct {
	pool  *budget.Pool
	limit int64

	mu       sync.Mutex
	growing  int64 // the bytes of segments that are open
	accounts int64 // how many of those there are
}

// account is one segment's share. It serves one goroutine at a time.
type account struct {
	memory  *memory
	size    int64
	growing bool
}

// update sets the account's size, and whether its segment is open.
func (a *account) update(size int64, growing bool) {
	m := a.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.growing {
		m.growing, m.accounts = m.growing-a.size, m.accounts-1
	}
	if growing {
		m.growing, m.accounts = m.growing+size, m.accounts+1
	}
	m.pool.Add(budget.Rows, size-a.size)
	a.size, a.growing = size, growing
}

// mustSeal reports whether memory is short and this segment has more than an equal share of it.
func (a *account) mustSeal() bool {
	m := a.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	return (m.growing >= m.limit/2 || m.exhausted()) && a.size*max(m.accounts, 1) >= m.limit/2
}

func (m *memory) used() int64 { return m.pool.Used(budget.Rows) }

func (m *memory) exhausted() bool { return m.used() >= m.limit }

package live

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// tableName is what a table is called in metrics, logs and messages. It follows the table through renames.
type tableName struct{ latest atomic.Pointer[string] }

func newTableName(name string) *tableName {
	n := new(tableName)
	n.latest.Store(&name)
	return n
}

func (n *tableName) String() string { return *n.latest.Load() }

// followRename takes the name that a spec gives the table. Its counters start again under that.
func (t *Table) followRename(spec Spec) {
	name := spec.Config.NameWithType()
	if name != t.name.String() {
		t.counters.remove()
		t.name.latest.Store(&name)
		t.counters.show()
	}
}

// logger returns one whose records say what the table is called when they are written.
func (n *tableName) logger(base *slog.Logger) *slog.Logger {
	return slog.New(namingHandler{base.Handler(), n})
}

type namingHandler struct {
	slog.Handler
	table *tableName
}

func (h namingHandler) Handle(ctx context.Context, record slog.Record) error {
	return h.Handler.WithAttrs([]slog.Attr{slog.String("table", h.table.String())}).Handle(ctx, record)
}

func (h namingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return namingHandler{h.Handler.WithAttrs(attrs), h.table}
}

package broker

import (
	"slices"

	"github.com/gamaydb/gamay/engine"
)

var (
	_ engine.Database = (*Broker)(nil)
	_ engine.Database = restricted{}
)

// View implements engine.Database.
func (b *Broker) View(name string) *engine.View {
	v := b.metadata.View().SQLView(name)
	if v == nil {
		return nil
	}
	return &engine.View{Name: v.Name, SQL: v.SQL, Dialect: v.Dialect, Columns: v.Columns}
}

// ViewNames implements engine.Database.
func (b *Broker) ViewNames() (names []string) {
	for _, v := range b.metadata.View().SQLViews() {
		names = append(names, v.Name)
	}
	return names
}

// NotNull implements engine.Database.
func (b *Broker) NotNull(table, column string) bool {
	t := b.directory().find(table)
	if t == nil {
		return false
	}
	spec := t.either().Spec
	field := spec.Schema.Field(column)
	return field != nil && field.NotNull || spec.Config.Keyed() && slices.Contains(spec.Schema.PrimaryKey, column)
}

func (r restricted) View(name string) *engine.View { return r.broker.View(name) }

func (r restricted) ViewNames() []string { return r.broker.ViewNames() }

func (r restricted) NotNull(table, column string) bool { return r.broker.NotNull(table, column) }

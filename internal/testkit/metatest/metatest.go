// Package metatest builds views, configs and unreliable stores for tests.
package metatest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/config"
)

// Log discards what it is given.
var Log = slog.New(slog.DiscardHandler)

// Schema returns the schema of the table events: a LONG id, which is its key, a time ts, and any further INT columns.
func Schema(t testing.TB, columns ...string) *config.Schema {
	t.Helper()
	more := ""
	for _, name := range columns {
		more += fmt.Sprintf(`, {"name": %q, "dataType": "INT"}`, name)
	}
	schema, err := config.ParseSchema([]byte(`{"schemaName": "events", "primaryKeyColumns": ["id"],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}` + more + `],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// Settings for Config.
const (
	Blocking = "ingestionConfig/streamIngestionConfig/pauselessConsumptionEnabled=false"
	Upsert   = "upsertConfig/mode=FULL"
	Strict   = "routing/instanceSelectorType=strictReplicaGroup"
	// Stream starts the path of a stream setting.
	Stream = "tableIndexConfig/streamConfigs/"
)

// Config returns a config of the table events. Each setting has the form section/key=value.
func Config(t testing.TB, kind config.TableType, replication int, settings ...string) *config.Table {
	t.Helper()
	all := []string{"tableName=events", "tableType=" + string(kind), "segmentsConfig/timeColumnName=ts",
		fmt.Sprint("segmentsConfig/replication=", replication)}
	if kind == config.Realtime {
		all = append(all, Stream+"streamType=kafka", Stream+"stream.kafka.topic.name=events",
			Stream+"stream.kafka.consumer.prop.auto.offset.reset=smallest")
	}
	root := map[string]any{}
	for _, setting := range append(all, settings...) {
		path, value, _ := strings.Cut(setting, "=")
		keys, section := strings.Split(path, "/"), root
		for _, key := range keys[:len(keys)-1] {
			if section[key] == nil {
				section[key] = map[string]any{}
			}
			section = section[key].(map[string]any)
		}
		section[keys[len(keys)-1]] = value
	}
	data, _ := json.Marshal(root)
	table, err := config.ParseTable(data)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// TableID is the id that NewTable gives its table.
const TableID = "t1"

// NewTable returns the change that creates a table, and makes members of the servers.
func NewTable(t testing.TB, table *config.Table, servers ...string) *meta.Change {
	change := &meta.Change{Members: map[string]*meta.Member{}}
	for group, id := range servers {
		change.Members[id] = &meta.Member{ID: id, Group: group}
	}
	change.Table(TableID).Record = &meta.TableRecord{ID: TableID, RawName: table.Name, Type: table.Type, CurrentSpec: 1}
	change.Table(TableID).Specs[1] = &meta.Spec{Schema: Schema(t), Config: table}
	return change
}

// View returns a view with one empty table, in which the servers are running.
func View(t testing.TB, table *config.Table, servers ...string) *meta.View {
	return Running(new(meta.View).Apply(NewTable(t, table, servers...)), servers...)
}

// Running returns the view in which the servers are running.
func Running(v *meta.View, servers ...string) *meta.View {
	for _, id := range servers {
		v = v.WithInstance(id, &meta.Instance{ID: id, Roles: []meta.Role{meta.RoleServer}, Run: id})
	}
	return v
}

// Edit returns the view in which the table has been changed.
func Edit(v *meta.View, edit func(*meta.TableChange)) *meta.View {
	change := &meta.Change{}
	edit(change.Table(TableID))
	return v.Apply(change)
}

// Open returns a cache on a store. Both are closed when the test ends.
func Open(t testing.TB, s store.Store) *meta.Cache {
	t.Helper()
	cache, err := meta.Open(t.Context(), s, Log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cache.Close()
		s.Close()
	})
	return cache
}

// Await returns the first view that satisfies ready, and fails the test if none comes.
func Await(t testing.TB, cache *meta.Cache, what string, ready func(*meta.View) bool) *meta.View {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	view, err := cache.Await(ctx, ready)
	if err != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
	return view
}

// ErrConnectionLost is how a Flaky store fails.
var ErrConnectionLost = errors.New("connection lost")

// Flaky is a store whose writes can be made to fail.
type Flaky struct {
	store.Store
	mu        sync.Mutex
	intercept func(apply func() error) error
}

// Intercept has each write go through fn, which may call apply or not, and return what it likes. Nil ends that.
func (f *Flaky) Intercept(fn func(apply func() error) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = fn
}

// Apply implements store.Store.
func (f *Flaky) Apply(ctx context.Context, ops ...store.Op) error {
	f.mu.Lock()
	intercept := f.intercept
	f.mu.Unlock()
	if intercept == nil {
		return f.Store.Apply(ctx, ops...)
	}
	return intercept(func() error { return f.Store.Apply(ctx, ops...) })
}

package meta

import (
	"maps"
	"slices"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// View is the cluster at one moment. It never changes, and neither does anything reached from it.
type View struct {
	head
	headVersion int32
	barrier     int64 // the revision of the latest barrier

	schemas map[string]*config.Schema
	members map[string]*Member
	// sqlViews is keyed by name in lower case.
	sqlViews map[string]*SQLView
	// tables is keyed by id. It also has dropped tables, and those without a record, of which only replicas are known.
	tables map[string]*Table
	ids    map[string]string // by name with type
	live   map[string]*Instance
}

// head is the record that every change replaces.
type head struct {
	// ClusterID is made when the store is first used. Nodes keep it with their data, to notice another cluster's store.
	ClusterID string `json:"clusterId"`
	// Revision counts the changes so far.
	Revision int64 `json:"revision"`
	// Clock is the time at which retention last ran, by which a jump of the clock is noticed.
	Clock int64 `json:"clock,omitempty"`
	// Leader is the controller that last took the lead. It may have died since: see LiveLeader.
	Leader Leader `json:"leader,omitzero"`
}

// Schema returns the schema with the given name, or nil.
func (v *View) Schema(name string) *config.Schema { return v.schemas[name] }

// SchemaNames returns the names of the schemas, sorted.
func (v *View) SchemaNames() []string { return slices.Sorted(maps.Keys(v.schemas)) }

// Table returns the table with the given name and type, such as orders_OFFLINE, or nil.
func (v *View) Table(nameWithType string) *Table { return v.tables[v.ids[nameWithType]] }

// TableByID returns the table with the given id, or nil if it was dropped or never existed.
func (v *View) TableByID(id string) *Table {
	if t := v.tables[id]; t.exists() && t.Purge == 0 {
		return t
	}
	return nil
}

// Halves returns the tables that a name stands for: both if it is a hybrid table's raw name. Absent ones are nil.
func (v *View) Halves(name string) (offline, realtime *Table) {
	raw, only := config.SplitName(name)
	if only != config.Realtime {
		offline = v.Table(config.JoinName(raw, config.Offline))
	}
	if only != config.Offline {
		realtime = v.Table(config.JoinName(raw, config.Realtime))
	}
	return offline, realtime
}

// Named returns those of Halves that exist, offline first. It is an error if neither does.
func (v *View) Named(name string) ([]*Table, error) {
	offline, realtime := v.Halves(name)
	if offline == nil && realtime == nil {
		return nil, NoSuchTable(name)
	}
	return slices.DeleteFunc([]*Table{offline, realtime}, func(t *Table) bool { return t == nil }), nil
}

// NoSuchTable refuses a name in Pinot's words.
func NoSuchTable(name string) error { return refusal.NotFound.Errorf("Table %s does not exist", name) }

// NoSuchSchema refuses a name in Pinot's words.
func NoSuchSchema(name string) error {
	return refusal.NotFound.Errorf("Schema %s does not exist", name)
}

// Tables returns the tables, by name.
func (v *View) Tables() []*Table {
	tables := make([]*Table, 0, len(v.ids))
	for _, id := range sortedValues(v.ids) {
		tables = append(tables, v.tables[id])
	}
	return tables
}

// FilledTables returns the Tables that are not Filling.
func (v *View) FilledTables() []*Table {
	return slices.DeleteFunc(v.Tables(), func(t *Table) bool { return t.Filling })
}

// DroppedTables returns the tables that were dropped and are not yet purged, by id.
func (v *View) DroppedTables() []*Table {
	return slices.DeleteFunc(sortedValues(v.tables), func(t *Table) bool { return t.TableRecord == nil || t.Purge == 0 })
}

// Member returns the record of a server, or nil.
func (v *View) Member(id string) *Member { return v.members[id] }

// Members returns the servers that have joined, by id.
func (v *View) Members() []*Member { return sortedValues(v.members) }

// Instance returns the running node with the given id, or nil.
func (v *View) Instance(id string) *Instance { return v.live[id] }

// Instances returns the running nodes that have a role, by id. The empty role stands for any.
func (v *View) Instances(role Role) []*Instance {
	return slices.DeleteFunc(sortedValues(v.live), func(i *Instance) bool { return role != "" && !i.Has(role) })
}

// LiveLeader returns the leading controller, or nil if it is not running.
func (v *View) LiveLeader() *Instance {
	if i := v.live[v.Leader.ID]; i != nil && i.Run == v.Leader.Run {
		return i
	}
	return nil
}

func (t *Table) exists() bool { return t != nil && t.TableRecord != nil && t.Spec != nil }

// WithInstance returns the view in which a node is running, or is not if instance is nil.
func (v *View) WithInstance(id string, instance *Instance) *View {
	next := *v
	next.live = patched(v.live, map[string]*Instance{id: instance})
	return &next
}

// WithReplicas returns the view in which a server has made the given reports, by segment, on a table.
func (v *View) WithReplicas(server, tableID string, reports map[string]Replica) *View {
	t := copyOf(v.tables[tableID])
	for segment, report := range reports {
		report.Server = server
		replicas := slices.DeleteFunc(slices.Clone(t.Replicas(segment)), func(r Replica) bool { return r.Server == server })
		if report.State != Offline {
			i, _ := slices.BinarySearchFunc(replicas, server, compareServer)
			replicas = slices.Insert(replicas, i, report)
		}
		if len(replicas) == 0 {
			t.replicas.remove(segment)
		} else {
			t.replicas.put(segment, replicas)
		}
	}
	next := *v
	next.tables = patched(v.tables, map[string]*Table{tableID: t.orNil()})
	return &next
}

// orNil returns nil if nothing is left of the table.
func (t *Table) orNil() *Table {
	if !t.stored() && t.replicas.size == 0 {
		return nil
	}
	return t
}

// stored reports whether the table has any record.
func (t *Table) stored() bool {
	return t.TableRecord != nil || len(t.specs)+len(t.partitions)+len(t.lineages)+len(t.jobs)+t.segments.size+t.trash.size > 0
}

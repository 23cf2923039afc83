package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Tenant is the name of the only tenant.
const Tenant = "DefaultTenant"

// Broker is an address that takes queries.
type Broker struct {
	// Name is made from the address, which Pinot's clients read back out of it.
	Name string `json:"instanceName"`
	Host string `json:"host"`
	Port int    `json:"port"`
}

func brokerName(i *meta.Instance) string { return fmt.Sprintf("Broker_%s_%d", i.Host, i.Port) }

// WithOnlyBroker returns a report that gives one address in place of those of the brokers.
func (r Report) WithOnlyBroker(host string, port int) Report {
	r.only = &Broker{brokerName(&meta.Instance{Host: host, Port: port}), host, port}
	return r
}

// Brokers lists the brokers that are running and not about to stop. Each serves every table.
func (r Report) Brokers() []Broker {
	if r.only != nil {
		return []Broker{*r.only}
	}
	brokers := []Broker{}
	for _, i := range r.view.Instances(meta.RoleBroker) {
		if !i.Stopping {
			brokers = append(brokers, Broker{brokerName(i), i.Host, i.Port})
		}
	}
	return brokers
}

// BrokerNames lists the names of the Brokers.
func (r Report) BrokerNames() []string {
	names := []string{}
	for _, b := range r.Brokers() {
		names = append(names, b.Name)
	}
	return names
}

// BrokersByTable maps each table, by its raw name or its name with type, to the Brokers.
func (r Report) BrokersByTable(withType bool) map[string][]Broker {
	tables, brokers := map[string][]Broker{}, r.Brokers()
	for _, t := range r.tables() {
		if withType {
			tables[t.Name()] = brokers
		} else {
			tables[t.RawName] = brokers
		}
	}
	return tables
}

// CheckTable returns an error unless the table exists.
func (r Report) CheckTable(name string) error {
	_, err := r.view.Named(name)
	return err
}

// TableInstances lists the brokers and the servers of each half of a table.
func (r Report) TableInstances(name string) (any, error) {
	halves, err := r.view.Named(name)
	var brokers, servers []object
	for _, t := range halves {
		kind := strings.ToLower(string(t.Type))
		brokers = append(brokers, object{"tableType": kind, "instances": r.BrokerNames()})
		servers = append(servers, object{"tableType": kind, "instances": serversOf(t)})
	}
	return object{"tableName": name, "brokers": brokers, "server": servers}, err
}

// Servers lists the servers that hold segments of one half of a table.
func (r Report) Servers(nameWithType string) []string {
	if t := r.view.Table(nameWithType); t != nil {
		return serversOf(t)
	}
	return nil
}

func serversOf(t *meta.Table) []string {
	servers := map[string]bool{}
	for s := range t.Segments() {
		for _, id := range s.Servers {
			servers[id] = true
		}
	}
	for _, p := range t.Partitions() { // those of a paused table may have no segment
		for _, id := range p.Servers {
			servers[id] = true
		}
	}
	return orEmpty(slices.Sorted(maps.Keys(servers)))
}

// InstanceNames lists the running nodes, and the servers that have joined but are not running.
func (r Report) InstanceNames() []string {
	names := []string{}
	for _, i := range r.view.Instances("") {
		names = append(names, i.ID)
	}
	for _, m := range r.view.Members() {
		names = append(names, m.ID)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// probeTimeout is how long a node has to show that it is not hung.
const probeTimeout = 2 * time.Second

// Instance describes a node, which may also be named as Brokers names it. With probe, it also calls the node: one that
// hangs counts as running until its session with the metadata store expires.
func (r Report) Instance(ctx context.Context, name string, probe bool) (any, error) {
	running := r.view.Instance(name)
	for _, i := range r.view.Instances(meta.RoleBroker) {
		if running == nil && brokerName(i) == name {
			running = i
		}
	}
	id := name
	if running != nil {
		id = running.ID
	}
	member := r.view.Member(id)
	if running == nil && member == nil {
		return nil, refusal.NotFound.Errorf("Instance %s does not exist", name)
	}
	instance := object{
		"instanceName": name, "enabled": member == nil || !member.Drained, "running": running != nil,
		"hostName": "", "port": "", "grpcPort": -1, "adminPort": -1, "pools": nil, "roles": []meta.Role{meta.RoleServer},
	}
	tags := []string{}
	if member != nil {
		tags, instance["replicaGroup"] = append(tags, Tenant+"_OFFLINE", Tenant+"_REALTIME"), member.Group
	}
	if running != nil {
		instance["hostName"], instance["port"], instance["adminPort"] = running.Host, strconv.Itoa(running.Port), running.Port
		instance["roles"], instance["stopping"] = running.Roles, running.Stopping
		instance["leader"] = r.view.LiveLeader() == running
		if running.Has(meta.RoleBroker) {
			tags = append(tags, Tenant+"_BROKER")
		}
	}
	if probe {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		instance["responding"] = running != nil && r.servers.Ping(ctx, running) == nil
	}
	instance["tags"] = tags
	return instance, nil
}

// Cluster names the cluster and its leader.
func (r Report) Cluster() any {
	leader := ""
	if i := r.view.LiveLeader(); i != nil {
		leader = i.ID
	}
	return object{"clusterName": r.view.ClusterID, "leader": leader, "revision": r.view.Revision}
}

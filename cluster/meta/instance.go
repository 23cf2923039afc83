package meta

import (
	"net"
	"slices"
	"strconv"
)

// Role is a job that a node does.
type Role string

// The roles.
const (
	RoleController Role = "controller"
	RoleBroker     Role = "broker"
	RoleServer     Role = "server"
)

// Instance describes a running node.
type Instance struct {
	// ID names the node in assignments, so it must be the same after a restart. It holds no slash.
	ID    string `json:"id"`
	Host  string `json:"host"`
	Port  int    `json:"port"`
	TLS   bool   `json:"tls,omitempty"`
	Roles []Role `json:"roles"`
	// Protocol is the version of the calls that it makes and takes. Version 1 leaves it out.
	Protocol string `json:"protocol,omitempty"`
	// Stopping says that the node is about to exit, and wants no new work.
	Stopping bool `json:"stopping,omitempty"`
	// Run tells the starts of a node apart. Join sets it.
	Run string `json:"run"`
	// Seen is a revision that the node has caught up with.
	Seen int64 `json:"seen"`
}

// Has reports whether the node has a role.
func (i *Instance) Has(role Role) bool { return slices.Contains(i.Roles, role) }

// Address returns the node's host and port.
func (i *Instance) Address() string { return net.JoinHostPort(i.Host, strconv.Itoa(i.Port)) }

// Member is the record of a server that has joined the cluster, whether or not it is running.
type Member struct {
	ID string `json:"id"`
	// Group is its replica group for the tables that use them, modulo their replication.
	Group int `json:"group"`
	// Drained servers are given no segments, and a rebalance takes away those that they have.
	Drained bool `json:"drained,omitempty"`
}

// Leader names the run of the controller that may write.
type Leader struct {
	ID  string `json:"id"`
	Run string `json:"run"`
}

// State is what a server has of a segment.
type State string

// The states.
const (
	Offline   State = ""          // nothing yet, or the server is not running
	Consuming State = "CONSUMING" // it answers queries from rows in memory
	Online    State = "ONLINE"    // it answers queries from a file
	Failed    State = "ERROR"     // it cannot answer queries, and keeps trying
)

// Replica is a server's report on a segment.
type Replica struct {
	Server string `json:"-"`
	State  State  `json:"state"`
	// Hash is that of the file which the server built or fetched. A reload leaves it as it was.
	Hash string `json:"hash,omitempty"`
	// Bytes is the size of the server's copy.
	Bytes int64 `json:"bytes,omitempty"`
	// Cold says that the server has no copy, and fetches one for a query.
	Cold bool `json:"cold,omitempty"`
	// Reload is the number of the latest Reload that the copy satisfies.
	Reload int `json:"reload,omitempty"`
	// Problem says what holds the replica back, if anything. One that still serves can have a problem too.
	Problem string `json:"problem,omitempty"`
	// Warning says what keeps rows out of a consuming segment that is not held back. Another replica would do no better.
	Warning string `json:"warning,omitempty"`
}

// Serving reports whether the replica answers queries.
func (r Replica) Serving() bool { return r.State == Consuming || r.State == Online }

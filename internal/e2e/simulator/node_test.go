package simulator

import (
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

// node is what controllers and servers have in common: a process that can crash and freeze, and a session.
type node struct {
	*world
	id   string
	role meta.Role

	up          bool
	runs        int
	frozenUntil time.Time
	// cutUntil is when it can reach the metadata store again.
	cutUntil time.Time
	view     *meta.View
	notified bool
	reports  map[string]meta.Replica

	// started runs at each start, with nothing in memory, and viewed after each new view.
	started, viewed func()
}

func (n *node) run() string { return fmt.Sprint(n.id, ".", n.runs) }

// after does something later, in this run of the node, and not while it is frozen.
func (n *node) after(wait time.Duration, do func()) {
	run := n.runs
	n.world.after(wait, func() {
		switch {
		case !n.up || n.runs != run:
		case n.now.Before(n.frozenUntil):
			// What has piled up is dealt with in any order, so a node can act before it hears the news.
			n.after(n.frozenUntil.Sub(n.now)+n.upTo(time.Millisecond), do)
		default:
			do()
		}
	})
}

func (n *node) connected() bool { return !n.now.Before(n.cutUntil) }

func (n *node) start() {
	n.leave()
	n.runs++
	n.up, n.frozenUntil, n.cutUntil, n.notified = true, n.now, n.now, false
	n.view, n.reports = n.truth, map[string]meta.Replica{}
	n.started()
	n.join()
}

func (n *node) join() {
	if n.truth.Instance(n.id) == nil && n.connected() {
		joined := n.truth.WithInstance(n.id, &meta.Instance{ID: n.id, Roles: []meta.Role{n.role}, Run: n.run()})
		n.publish(joined.WithReplicas(n.id, tableID, n.reports))
	}
}

// leave is what the end of a session does.
func (n *node) leave() {
	withdrawn := map[string]meta.Replica{}
	for s := range n.table().Segments() {
		withdrawn[s.Name] = meta.Replica{}
	}
	n.publish(n.truth.WithInstance(n.id, nil).WithReplicas(n.id, tableID, withdrawn))
}

// silence has the store hear nothing from the node for a time. Its session expires if that is long.
func (n *node) silence(length time.Duration) {
	run := n.runs
	if length > sessionTimeout {
		n.world.after(sessionTimeout, func() {
			if n.runs == run {
				n.tally["sessions expired"]++
				n.leave()
				n.after(length-sessionTimeout, n.rejoin)
			}
		})
	}
}

func (n *node) rejoin() {
	if n.connected() {
		n.join()
	} else {
		n.after(n.cutUntil.Sub(n.now), n.rejoin)
	}
}

func (n *node) notify() {
	if n.notified || !n.up {
		return
	}
	n.notified = true
	n.after(n.delay()+max(0, n.cutUntil.Sub(n.now)), func() {
		n.notified = false
		if !n.connected() {
			n.notify()
			return
		}
		if n.truth.Instance(n.id) != nil {
			n.flush()
		}
		n.view = n.truth
		n.viewed()
	})
}

func (n *node) report(segment string, r meta.Replica) {
	r.Server = n.id
	if n.reports[segment] != r {
		n.reports[segment] = r
		n.notify()
	}
}

// flush publishes the reports that have changed.
func (n *node) flush() {
	news := map[string]meta.Replica{}
	for segment, r := range n.reports {
		if n.table().Replica(segment, n.id) != r {
			news[segment] = r
		}
	}
	if len(news) > 0 {
		n.publish(n.truth.WithReplicas(n.id, tableID, news))
	}
}

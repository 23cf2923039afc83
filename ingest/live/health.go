package live

import "fmt"

// health tells the replica of the first progress after a start, of the first time that it has caught up, and of losses.
type health struct {
	moving, caughtUp bool
	losses           int
}

func (h *health) note(c *consumer, atEnd bool) {
	now := health{true, h.caughtUp || atEnd, len(c.losses)}
	if *h == now {
		return
	}
	*h = now
	var problem error
	if len(c.losses) > 0 { // brokers then prefer a replica that read them in time
		last := c.losses[len(c.losses)-1]
		problem = fmt.Errorf("offsets [%s, %s) are missing: %s", last.From, last.To, last.Reason())
	}
	r := c.replica
	r.edit(func() {
		r.problem = problem
		if atEnd {
			r.note(caughtUp)
		}
	})
}

func (r *replica) healthyElsewhere() bool {
	return r.table.host.options.Cluster.HealthyElsewhere(r.table.id, r.name)
}

// publishWarnings has the open segments report their partitions' warnings.
func (t *Table) publishWarnings() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.partitions {
		if r := p.consuming(); r != nil {
			r.publish()
		}
	}
}

package controller

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// Commits drives the controller's side of the segment completion protocol.
type Commits struct {
	leader *leader.Leader
	// machine is only touched inside an update, which lets in one caller at a time.
	machine *commit.Machine
	aborts  *prometheus.CounterVec
}

// Complete answers a message of the segment completion protocol.
func (c *Commits) Complete(ctx context.Context, req completion.Request) (completion.Reply, error) {
	var reply completion.Reply
	_, err := c.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		aborts := c.machine.Aborts
		reply = c.machine.Step(v, req, c.leader.Now(), change)
		if c.machine.Aborts > aborts {
			c.aborts.WithLabelValues(req.Table).Inc()
		}
		return nil
	})
	switch {
	case errors.Is(err, leader.ErrNotLeader):
		return completion.Reply{Status: completion.NotLeader}, nil
	case err != nil:
		return completion.Reply{Status: completion.Failed, Cause: err.Error()}, err
	}
	return reply, nil
}

// prune forgets the commits of segments that are gone.
func (c *Commits) prune(ctx context.Context) error {
	_, err := c.leader.Update(ctx, func(v *meta.View, _ *meta.Change) error {
		c.machine.Prune(v)
		return nil
	})
	return err
}

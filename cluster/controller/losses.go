package controller

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

// AcceptLosses has a realtime table's answers count as complete without the rows that it has lost so far.
// The losses stay on record.
func (c *Consumption) AcceptLosses(ctx context.Context, table string) error {
	t, err := c.leader.Half(table, config.Realtime)
	if err != nil {
		return err
	}
	return c.leader.Settle(ctx, c.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, p := range t.Partitions() {
			open := slices.ContainsFunc(p.Losses, func(loss meta.Loss) bool { return !loss.Chosen })
			if !open || change.Len() >= t.BatchSize() {
				continue
			}
			accepted := new(*p)
			accepted.Losses = slices.Clone(p.Losses)
			for i := range accepted.Losses {
				accepted.Losses[i].Chosen = true
			}
			change.Partitions[p.ID] = accepted
		}
		return nil
	}))
}

package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
)

// The alerts. docs/monitoring.md says what to do about each.
const (
	streamUnreachable    = "streamUnreachable"
	streamDataLoss       = "streamDataLoss"
	partitionUnhealthy   = "partitionUnhealthy"
	pausedAutomatically  = "pausedAutomatically"
	segmentUnrecoverable = "segmentUnrecoverable"
)

// Alerts returns what needs an operator, by table and name. Only the leader has any.
func (c *Controller) Alerts() []leader.Alert {
	view, all := c.leader.View(), []leader.Alert{}
	if view.Leader != c.leader.Self {
		return all
	}
	all = append(all, c.leader.Raised()...)
	all = append(all, outageAlerts(view)...)
	for _, t := range view.Tables() {
		all = append(all, tableAlerts(view, t, c.leader.Now())...)
	}
	slices.SortStableFunc(all, func(a, b leader.Alert) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name)) })
	return all
}

func tableAlerts(v *meta.View, t *meta.Table, now time.Time) (alerts []leader.Alert) {
	raise := func(name, format string, args ...any) {
		alerts = append(alerts, leader.Alert{Name: name, Table: t.Name(), Message: fmt.Sprintf(format, args...)})
	}
	if t.Pause != nil && t.Pause.Automatic {
		raise(pausedAutomatically, "%s", t.Pause.Comment)
	}
	for partition, loss := range t.OpenLosses(now) {
		raise(streamDataLoss, "partition %d, offsets %s to %s: %s", partition, loss.From, loss.To, loss.Cause)
	}
	for _, p := range t.Partitions() {
		for _, r := range t.Replicas(p.Consuming) {
			if r.Warning != "" {
				raise(partitionUnhealthy, "partition %d: %s", p.ID, r.Warning)
				break
			}
		}
	}
	for s := range t.Unsettled() {
		if unrecoverable(v, t, s) {
			raise(segmentUnrecoverable, "segment %s has no file, and later rows depend on its rows: set disasterRecoveryMode "+
				"to ALWAYS to accept what a replay gives, or recreate the table", s.Name)
		}
	}
	return alerts
}

// stuckCommitting reports whether a committing segment is in trouble on every running server that should hold it.
func stuckCommitting(v *meta.View, t *meta.Table, s *meta.Segment) bool {
	return s.Status == meta.Committing && !slices.ContainsFunc(s.Servers, func(server string) bool {
		return v.Instance(server) != nil && t.Replica(s.Name, server).Problem == ""
	})
}

func unrecoverable(v *meta.View, t *meta.Table, s *meta.Segment) bool {
	failed := func(r meta.Replica) bool { return r.State == meta.Failed }
	return stuckCommitting(v, t, s) && t.Config.OrderSensitive() && !t.Config.Stream.AlwaysReingest &&
		slices.ContainsFunc(t.Replicas(s.Name), failed)
}

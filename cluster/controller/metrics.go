package controller

import (
	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/metrics"
)

// segmentGauges count, for each table, the segments that satisfy a condition.
var segmentGauges = []struct {
	name, help string
	counts     func(*meta.View, *meta.Table, *meta.Segment) bool
}{
	{"segmentCount", "Segments, hidden ones included.", func(*meta.View, *meta.Table, *meta.Segment) bool { return true }},
	{"committingSegmentCount", "Segments whose offsets are agreed but that have no file yet.",
		func(_ *meta.View, _ *meta.Table, s *meta.Segment) bool { return s.Status == meta.Committing }},
	{"pauselessSegmentsInErrorCount", "Committing segments that no replica is managing to build.", stuckCommitting},
	{"pauselessSegmentsInUnrecoverableErrorCount", "Those of them that disasterRecoveryMode leaves alone.", unrecoverable},
	{"segmentMissingDeepStoreLink", "Complete segments whose file only replicas have.",
		func(_ *meta.View, _ *meta.Table, s *meta.Segment) bool { return s.Complete() && s.Location == "" }},
	{"segmentsUnavailable", "Segments that no replica serves.",
		func(_ *meta.View, t *meta.Table, s *meta.Segment) bool {
			return serving(t, s) == 0 && !t.Hidden(s.Name)
		}},
	{"segmentsUnderReplicated", "Segments that fewer replicas serve than the table asks for.", underReplicated},
}

func underReplicated(v *meta.View, t *meta.Table, s *meta.Segment) bool {
	if t.Config.IsDimTable {
		return serving(t, s) < len(v.Instances(meta.RoleServer))
	}
	return serving(t, s) < t.Config.Replication
}

func serving(t *meta.Table, s *meta.Segment) (n int) {
	for _, r := range t.Replicas(s.Name) {
		if r.Serving() && s.AssignedTo(r.Server) {
			n++
		}
	}
	return n
}

// streamGauges describe each realtime table.
var streamGauges = []struct {
	name, help string
	value      func(*meta.Table) int
}{
	{"consumptionPaused", "1 if the table is paused.", func(t *meta.Table) int { return count(t.Pause != nil) }},
	{"missingConsumingSegmentTotalCount", "Partitions that lack the consuming segment that they should have.", func(t *meta.Table) (n int) {
		for _, p := range t.Partitions() {
			n += count(commit.ShouldOpen(t, p) || len(p.Servers) == 0)
		}
		return n
	}},
	{"llcStreamDataLoss", "Recorded ranges of offsets whose messages the table lacks.", func(t *meta.Table) (n int) {
		for _, p := range t.Partitions() {
			n += len(p.Losses)
		}
		return n
	}},
	{"numRowsThreshold", "The largest row threshold among the consuming segments.", func(t *meta.Table) (rows int) {
		for _, s := range consuming(t) {
			rows = max(rows, s.Stream.FlushRows)
		}
		return rows
	}},
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// registerMetrics has the leader alone describe tables, so that a sum over nodes counts each once.
func (c *Controller) registerMetrics(r *metrics.Registry) {
	perTable := func(name, help string, value func(*meta.View, *meta.Table) (int, bool)) {
		r.GaugeFunc(name, help, []string{"table"}, func(emit metrics.Emit) {
			view := c.leader.View()
			for _, t := range view.Tables() {
				n, ok := value(view, t)
				if ok && view.Leader == c.leader.Self {
					emit(float64(n), t.Name())
				}
			}
		})
	}
	for _, gauge := range segmentGauges {
		perTable(gauge.name, gauge.help, func(v *meta.View, t *meta.Table) (n int, ok bool) {
			for s := range t.Segments() {
				n += count(gauge.counts(v, t, s))
			}
			return n, true
		})
	}
	for _, gauge := range streamGauges {
		perTable(gauge.name, gauge.help, func(_ *meta.View, t *meta.Table) (int, bool) { return gauge.value(t), t.Realtime() })
	}
	c.Commits.aborts = r.Counter("llcStateMachineAborts", "Winners of a commit that lost their turn.", "table")
	r.GaugeFunc("controllerLeader", "1 if this controller leads.", nil, func(emit metrics.Emit) { emit(float64(count(c.leader.Leading()))) })
	r.GaugeFunc("alerts", "Conditions that need an operator.", []string{"name", "table"}, func(emit metrics.Emit) {
		counts := map[leader.Alert]float64{}
		for _, alert := range c.Alerts() {
			counts[leader.Alert{Name: alert.Name, Table: alert.Table}]++
		}
		for alert, n := range counts {
			emit(n, alert.Name, alert.Table)
		}
	})
}

package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

// Alert is something that the leader cannot mend by itself.
type Alert struct {
	Name    string `json:"name"`
	Table   string `json:"table,omitempty"`
	Message string `json:"message"`
}

// The alerts. docs/operations.md says what to do about each.
const (
	streamUnreachable    = "streamUnreachable"
	streamDataLoss       = "streamDataLoss"
	retentionHalted      = "retentionHalted"
	retentionHeldBack    = "retentionHeldBack"
	pausedAutomatically  = "pausedAutomatically"
	segmentUnrecoverable = "segmentUnrecoverable"
)

// alerts holds those that tasks raise. The others are read off the view.
type alerts struct {
	mu     sync.Mutex
	raised map[alertKey]string
}

type alertKey struct{ name, tableID string }

// alert raises an alert on a table, or on the cluster if t is nil. A nil problem clears it.
func (c *Controller) alert(name string, t *meta.Table, problem error) {
	key, table := alertKey{name: name}, ""
	if t != nil {
		key.tableID, table = t.ID, t.Name()
	}
	c.alerts.mu.Lock()
	defer c.alerts.mu.Unlock()
	view := c.cache.View()
	maps.DeleteFunc(c.alerts.raised, func(key alertKey, _ string) bool { return key.tableID != "" && view.TableByID(key.tableID) == nil })
	if problem == nil || t != nil && view.TableByID(t.ID) == nil {
		delete(c.alerts.raised, key)
		return
	}
	if c.alerts.raised == nil {
		c.alerts.raised = map[alertKey]string{}
	}
	if c.alerts.raised[key] == "" {
		c.log.Warn(problem.Error(), "alert", name, "table", table)
	}
	c.alerts.raised[key] = problem.Error()
}

// Alerts returns what needs an operator, by table and name. Only the leader has any.
func (c *Controller) Alerts() []Alert {
	view, all := c.cache.View(), []Alert{}
	if view.Leader != c.self {
		return all
	}
	c.alerts.mu.Lock()
	raised := maps.Clone(c.alerts.raised)
	c.alerts.mu.Unlock()
	for key, message := range raised {
		if t := view.TableByID(key.tableID); t != nil {
			all = append(all, Alert{key.name, t.Name(), message})
		} else if key.tableID == "" {
			all = append(all, Alert{key.name, "", message})
		}
	}
	for _, t := range view.Tables() {
		all = append(all, tableAlerts(view, t, c.opts.Now())...)
	}
	slices.SortStableFunc(all, func(a, b Alert) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name)) })
	return all
}

// lossAlertLife is how long a loss stays an alert. The record of it stays longer.
const lossAlertLife = 7 * 24 * time.Hour

func tableAlerts(v *meta.View, t *meta.Table, now time.Time) (alerts []Alert) {
	raise := func(name, format string, args ...any) {
		alerts = append(alerts, Alert{name, t.Name(), fmt.Sprintf(format, args...)})
	}
	if t.Pause != nil && t.Pause.Automatic {
		raise(pausedAutomatically, "%s", t.Pause.Comment)
	}
	for _, p := range t.Partitions() {
		for _, loss := range p.Losses {
			if !loss.Chosen && now.Sub(time.UnixMilli(loss.At)) < lossAlertLife {
				raise(streamDataLoss, "partition %d, offsets %s to %s: %s", p.ID, loss.From, loss.To, loss.Cause)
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

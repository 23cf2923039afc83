package controller

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
)

const (
	serverDown          = "serverDown"
	segmentsUnavailable = "segmentsUnavailable"
)

// outageAlerts names the servers that are missed, and the tables that have rows which no query can read.
func outageAlerts(v *meta.View) (alerts []leader.Alert) {
	for _, m := range v.Members() {
		if v.Instance(m.ID) == nil && !m.Drained {
			alerts = append(alerts, leader.Alert{Name: serverDown, Message: fmt.Sprintf("server %s is not running", m.ID)})
		}
	}
	for _, t := range v.Tables() {
		var names []string
		for s := range t.Segments() {
			if unavailable(v, t, s) {
				names = append(names, s.Name)
			}
		}
		if len(names) > 0 {
			message := fmt.Sprintf("no server answers for %d of its segments, such as %s, so answers lack their rows", len(names), slices.Min(names))
			alerts = append(alerts, leader.Alert{Name: segmentsUnavailable, Table: t.Name(), Message: message})
		}
	}
	return alerts
}

// unavailable reports whether no replica serves a segment. One that a running server is about to open has no rows yet.
func unavailable(v *meta.View, t *meta.Table, s *meta.Segment) bool {
	if serving(t, s) > 0 || t.Hidden(s.Name) {
		return false
	}
	opening := func(server string) bool {
		return v.Instance(server) != nil && t.Replica(s.Name, server).State != meta.Failed
	}
	return s.Status != meta.InProgress || !slices.ContainsFunc(s.Servers, opening)
}

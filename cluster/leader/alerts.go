package leader

import (
	"maps"
	"sync"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/secret"
)

// Alert is something that the leader cannot mend by itself.
type Alert struct {
	Name    string `json:"name"`
	Table   string `json:"table,omitempty"`
	Message string `json:"message"`
}

// alerts holds those that tasks raise. Other alerts are read off the view.
type alerts struct {
	mu     sync.Mutex
	raised map[alertKey]string
}

type alertKey struct{ name, tableID string }

// Alert raises an alert on a table, or on the cluster if t is nil. A nil problem clears it.
func (l *Leader) Alert(name string, t *meta.Table, problem error) {
	key, table := alertKey{name: name}, ""
	if t != nil {
		key.tableID, table = t.ID, t.Name()
	}
	l.alerts.mu.Lock()
	defer l.alerts.mu.Unlock()
	view := l.View()
	maps.DeleteFunc(l.alerts.raised, func(key alertKey, _ string) bool { return key.tableID != "" && view.TableByID(key.tableID) == nil })
	if problem == nil || t != nil && view.TableByID(t.ID) == nil {
		delete(l.alerts.raised, key)
		return
	}
	if l.alerts.raised == nil {
		l.alerts.raised = map[alertKey]string{}
	}
	if l.alerts.raised[key] == "" {
		l.Log.Warn(problem.Error(), "alert", name, "table", table)
	}
	l.alerts.raised[key] = secret.InText(problem.Error())
}

// Raised returns the alerts that tasks have raised, in no order.
func (l *Leader) Raised() (all []Alert) {
	view := l.View()
	l.alerts.mu.Lock()
	defer l.alerts.mu.Unlock()
	for key, message := range l.alerts.raised {
		t := view.TableByID(key.tableID)
		switch {
		case t != nil:
			all = append(all, Alert{key.name, t.Name(), message})
		case key.tableID == "":
			all = append(all, Alert{key.name, "", message})
		}
	}
	return all
}

// Package report describes a cluster in the shapes of Pinot's controller API. It only reads.
//
// Wherever a table is named, a name with a type stands for that half, and one without for both.
package report

import (
	"context"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Servers asks running servers for what the metadata does not hold.
type Servers interface {
	Consuming(ctx context.Context, at *meta.Instance, tableID string) (map[string]server.ConsumingInfo, error)
	Rejected(ctx context.Context, at *meta.Instance, tableID string) ([]server.Rejected, error)
	RejectCounts(ctx context.Context, at *meta.Instance, tableID string) (map[int]int64, error)
	Paused(ctx context.Context, at *meta.Instance, tableID string) (map[int]server.ConsumingInfo, error)
	Ping(ctx context.Context, at *meta.Instance) error
	Sizes(ctx context.Context, at *meta.Instance, request server.ScanRequest) (map[string]map[string]int64, error)
	Shapes(ctx context.Context, at *meta.Instance, request server.ShapeRequest) ([]server.Shape, error)
}

// Report describes one view.
type Report struct {
	view    *meta.View
	servers Servers
	visible func(table string) bool
	only    *Broker // stands in for all brokers, if it is set
}

// New returns a report whose lists hold only the tables and schemas whose raw names visible accepts.
func New(view *meta.View, servers Servers, visible func(table string) bool) Report {
	return Report{view: view, servers: servers, visible: visible}
}

type object = map[string]any

func (r Report) realtime(name string) (*meta.Table, error) {
	halves, err := r.view.Named(name)
	if err != nil {
		return nil, err
	}
	if t := halves[len(halves)-1]; t.Realtime() {
		return t, nil
	}
	return nil, refusal.Invalid.Errorf("table %s is not a realtime table", name)
}

func (r Report) tables() []*meta.Table {
	return slices.DeleteFunc(r.view.Tables(), func(t *meta.Table) bool { return !r.visible(t.RawName) })
}

// SchemaNames lists the schemas.
func (r Report) SchemaNames() []string {
	return slices.DeleteFunc(orEmpty(r.view.SchemaNames()), func(name string) bool { return !r.visible(name) })
}

// Schema returns a schema.
func (r Report) Schema(name string) (*config.Schema, error) {
	if schema := r.view.Schema(name); schema != nil {
		return schema, nil
	}
	return nil, meta.NoSuchSchema(name)
}

// TableNames lists the raw names of all tables or, given a type, the full names of those of that type.
func (r Report) TableNames(only config.TableType) []string {
	names := []string{}
	for _, t := range r.tables() {
		switch only {
		case "":
			names = append(names, t.RawName)
		case t.Config.Type:
			names = append(names, t.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Spec returns the schema and the config, secrets included, of one half of a table.
func (r Report) Spec(nameWithType string) (*config.Schema, *config.Table, error) {
	t := r.view.Table(nameWithType)
	if t == nil {
		return nil, nil, meta.NoSuchTable(nameWithType)
	}
	return t.Schema, t.Config, nil
}

// Configs returns a table's configs by type, with their secrets masked.
func (r Report) Configs(name string) (map[string]any, error) {
	halves, err := r.view.Named(name)
	configs := object{}
	for _, t := range halves {
		configs[string(t.Type)] = t.Config.Redacted()
	}
	return configs, err
}

// Bundle returns a table's schema and masked configs as one document.
func (r Report) Bundle(rawName string) (any, error) {
	halves, err := r.view.Named(rawName)
	bundle := object{"tableName": rawName}
	for _, t := range halves {
		bundle["schema"], bundle[strings.ToLower(string(t.Type))] = t.Schema, t.Config.Redacted()
	}
	return bundle, err
}

// IdealState returns the state that each server should have each segment in.
func (r Report) IdealState(name string) (any, error) {
	return r.states(name, func(_ *meta.Table, s *meta.Segment, states map[string]meta.State) {
		for _, server := range s.Servers {
			states[server] = s.Target()
		}
	})
}

// ExternalView returns the state that each running server has each segment in.
func (r Report) ExternalView(name string) (any, error) {
	return r.states(name, func(t *meta.Table, s *meta.Segment, states map[string]meta.State) {
		for _, replica := range t.Replicas(s.Name) {
			states[replica.Server] = replica.State
		}
	})
}

func (r Report) states(name string, fill func(*meta.Table, *meta.Segment, map[string]meta.State)) (any, error) {
	halves, err := r.view.Named(name)
	byType := object{string(config.Offline): nil, string(config.Realtime): nil}
	for _, t := range halves {
		segments := map[string]map[string]meta.State{}
		for s := range t.Segments() {
			states := map[string]meta.State{}
			fill(t, s, states)
			if len(states) > 0 {
				segments[s.Name] = states
			}
		}
		byType[string(t.Type)] = segments
	}
	return byType, err
}

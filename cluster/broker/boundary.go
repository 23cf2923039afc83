package broker

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// The modes in which a hybrid table is split.
const (
	Gapless = "gapless"
	Pinned  = "pinned"
	Formula = "formula"
)

// TimeBoundary is the time after which the realtime half of a hybrid table takes over.
type TimeBoundary struct {
	Column string `json:"timeColumn"`
	// Value is the boundary in the column's format.
	Value  string `json:"timeValue"`
	Millis int64  `json:"timeMillis"`
	Mode   string `json:"mode"`
}

// TimeBoundary returns a hybrid table's boundary.
func (b *Broker) TimeBoundary(ctx context.Context, rawName string) (TimeBoundary, error) {
	t, err := b.hybrid(rawName)
	if err != nil {
		return TimeBoundary{}, err
	}
	s, err := t.summarizedSplit(ctx, nil)
	if err != nil {
		return TimeBoundary{}, refusal.Unavailable.Wrap(err)
	}
	shares := s.current(ctx)
	if !shares.bounded {
		return TimeBoundary{}, refusal.NotFound.Errorf("table %s has no time boundary: its offline half has no end time yet", rawName)
	}
	mode := Gapless
	switch {
	case s.setting().Pinned != nil:
		mode = Pinned
	case s.setting().Formula:
		mode = Formula
	}
	column := s.offline.route.time
	boundary := column.floor(shares.boundary)
	return TimeBoundary{column.name, column.text(boundary), boundary, mode}, nil
}

// BoundaryFor returns the record that puts a hybrid table in a mode.
func (b *Broker) BoundaryFor(rawName, mode string) (meta.Boundary, error) {
	t, err := b.hybrid(rawName)
	if err != nil || mode != Pinned {
		return meta.Boundary{Formula: mode == Formula, Gapless: mode == Gapless}, err
	}
	latest, err := t.latestOfflineTime()
	return meta.Boundary{Pinned: &latest}, err
}

// latestOfflineTime returns the time to pin the boundary to, provided that all before it can be queried.
func (t *table) latestOfflineTime() (int64, error) {
	r := t.offline.route()
	for _, s := range r.segments {
		if s.Times != nil && r.table.TimesOf(s.Segment) == nil {
			return 0, refusal.NotReady.Errorf("the times of segment %s are still being read", s.Name)
		}
		for _, server := range s.Servers {
			if !t.offline.Replica(s.Name, server).Serving() {
				return 0, refusal.NotReady.Errorf("server %s has not loaded segment %s", server, s.Name)
			}
		}
	}
	if !r.coverage().HasLatest {
		return 0, refusal.Unavailable.Errorf("table %s has no segment with an end time", t.offline.Name())
	}
	return r.coverage().Latest, nil
}

func (b *Broker) hybrid(rawName string) (*table, error) {
	t := b.directory().find(rawName)
	if t == nil || !t.hybrid() {
		return nil, refusal.NotFound.Errorf("table %s is not hybrid: it needs an offline and a realtime half", rawName)
	}
	return t, nil
}

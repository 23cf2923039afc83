package broker

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/timefmt"
)

const (
	hour int64 = timefmt.Hour
	day  int64 = timefmt.Day

	maxWarnings = 3 // of one kind
)

// split divides a hybrid table by time: offline answers up to and including the boundary, realtime after it.
type split struct {
	table    string
	time     *timeColumn
	boundary int64 // in milliseconds
	// bounded is false while the offline half gives no boundary, and realtime answers alone.
	bounded           bool
	offline, realtime coverage
	// timeless says that some offline rows have no known time range.
	timeless bool
}

func (t *table) split(ctx context.Context) split {
	offline, realtime := t.offline.route(), t.realtime.route()
	closed := offline.times()
	s := split{table: t.rawName(), time: offline.time, timeless: closed.timeless}
	if s.time == nil {
		return s
	}
	period := t.offline.Config.PushPeriod(t.offline.Schema)
	s.offline = newCoverage(closed, nil, period)
	s.realtime = newCoverage(realtime.times(), realtime.openTimes(ctx, t.broker), period)

	switch setting := t.offline.Boundary; {
	case setting.Pinned != nil:
		s.boundary, s.bounded = *setting.Pinned, true
	case closed.latest > 0:
		s.boundary, s.bounded = closed.latest-period, true
		if !setting.Gapless {
			break
		}
		if hidden := s.hiding(s.offline, span{s.time.floor(s.boundary) + 1, closed.latest}, s.realtime); len(hidden) > 0 {
			s.boundary = hidden[len(hidden)-1].end
		}
	}
	s.boundary = s.time.floor(s.boundary)
	return s
}

// hiding returns the times within window at which one half may have rows, and the other covers nothing.
func (s *split) hiding(half coverage, window span, other coverage) (hidden []span) {
	for _, rest := range uncovered(half.covered, window, other.covered) {
		// It holds no row if it falls between two segments, or between two values of the column.
		rest = half.narrow(rest)
		if rest.start <= rest.end && s.time.floor(rest.end) >= rest.start {
			hidden = append(hidden, rest)
		}
	}
	return hidden
}

func (t *table) planHybrid(ctx context.Context, scan *engine.Scan, into *scatter) error {
	s := t.split(ctx)
	into.warnings = s.warnings(scan)
	if !s.bounded {
		into.plan(t.realtime.route(), scan)
		return nil
	}
	boundary, err := s.time.value(s.boundary)
	if err != nil {
		return fmt.Errorf("time boundary of %s: %w", s.table, err)
	}
	through, err := scan.Through(s.time.name, boundary)
	if err != nil {
		return err
	}
	after, err := scan.After(s.time.name, boundary)
	if err != nil {
		return err
	}
	into.plan(t.offline.route(), through)
	into.plan(t.realtime.route(), after)
	return nil
}

// warnings tells of the rows that the boundary hides from a scan, and that the other half does not make up for.
func (s *split) warnings(scan *engine.Scan) (warnings []string) {
	if !s.bounded {
		if s.timeless || len(s.offline.covered) > 0 {
			return []string{fmt.Sprintf("the offline half of %s has no usable end time, so there is no time boundary and "+
				"only the realtime half answers: query %[1]s_OFFLINE to see its rows", s.table)}
		}
		return nil
	}
	warn := func(hidden []span, half, other, remedy string) {
		hidden = slices.DeleteFunc(hidden, func(rest span) bool { return !s.time.mayMatch(scan, rest) })
		for _, rest := range hidden[max(0, len(hidden)-maxWarnings):] {
			warnings = append(warnings, fmt.Sprintf(
				"the time boundary of %s, %s, hides %s rows from %s to %s, which the %s half does not cover: "+remedy,
				s.table, instant(s.boundary), half, instant(rest.start), instant(rest.end), other))
		}
	}
	warn(s.hiding(s.offline, span{s.boundary + 1, math.MaxInt64}, s.realtime), "offline", "realtime",
		"POST /tables/%[1]s/timeBoundary pins the boundary to the latest offline time, and with ?mode=gapless it follows new segments")
	warn(s.hiding(s.realtime, span{math.MinInt64, s.boundary}, s.offline), "realtime", "offline",
		"load that range into %[1]s_OFFLINE, or query %[1]s_REALTIME")
	return warnings
}

func instant(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.999Z") }

// TimeBoundary is where a hybrid table is split.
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
	s := t.split(ctx)
	if !s.bounded {
		return TimeBoundary{}, refusal.NotFound.Errorf("table %s has no time boundary: its offline half has no end time yet", rawName)
	}
	mode := "formula"
	if t.offline.Boundary.Pinned != nil {
		mode = "pinned"
	} else if t.offline.Boundary.Gapless {
		mode = "gapless"
	}
	return TimeBoundary{s.time.name, s.time.text(s.boundary), s.boundary, mode}, nil
}

// BoundaryFor returns the record that puts a hybrid table's boundary in a mode: formula, gapless or pinned.
func (b *Broker) BoundaryFor(rawName, mode string) (meta.Boundary, error) {
	t, err := b.hybrid(rawName)
	if err != nil || mode != "pinned" {
		return meta.Boundary{Gapless: mode == "gapless"}, err
	}
	latest, err := t.latestOfflineTime()
	return meta.Boundary{Pinned: &latest}, err
}

// latestOfflineTime returns the time to pin the boundary to, provided that all before it can be queried.
func (t *table) latestOfflineTime() (int64, error) {
	r := t.offline.route()
	if r.times().latest <= 0 {
		return 0, refusal.Unavailable.Errorf("table %s has no segment with an end time", t.offline.Name())
	}
	for _, s := range r.segments {
		for _, server := range s.Servers {
			if !t.offline.Replica(s.Name, server).Serving() {
				return 0, refusal.NotReady.Errorf("server %s has not loaded segment %s", server, s.Name)
			}
		}
	}
	return r.times().latest, nil
}

func (b *Broker) hybrid(rawName string) (*table, error) {
	t := b.directory().find(rawName)
	if t == nil || !t.hybrid() {
		return nil, refusal.NotFound.Errorf("table %s is not hybrid: it needs an offline and a realtime half", rawName)
	}
	return t, nil
}

package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/hybrid"
	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/live"
	"github.com/gamaydb/gamay/internal/timespan"
)

// expireSegments decides afresh for each batch, so that a segment which was uploaded again meanwhile is safe.
func (r *Retention) expireSegments(ctx context.Context, t *meta.Table) error {
	rowTimes := r.locateRows(ctx, t)
	var held int
	err := r.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		var names []string
		held = 0
		expendable := expendableTimes(r.leader.View(), t, r.leader.Now())
		for _, s := range expired(t, r.leader.Now()) {
			times := rowTimes[s.Name]
			if s.Rows == 0 || expendable.Covers(t.SpanOf(s)) || times != nil && len(times.Without(expendable)) == 0 {
				names = append(names, s.Name)
			} else {
				held++
			}
		}
		r.leader.DeleteBatch(t, names, nil, change)
		return nil
	})
	var problem error
	if held > 0 {
		problem = fmt.Errorf("%d segments are past their retention, but are kept because the offline half may lack some of their rows", held)
	}
	r.leader.Alert(RetentionHeldBack, t, problem)
	return err
}

// cutoff returns the time before which a table's rows are past their retention.
func cutoff(t *meta.Table, now time.Time) (ms int64, expires bool) {
	return now.Add(-t.Config.Retention).UnixMilli(), t.Config.Retention > 0 && !t.Config.Refresh
}

// expired returns the segments that are past their retention. One whose times are not known never is.
func expired(t *meta.Table, now time.Time) (segments []*meta.Segment) {
	before, expires := cutoff(t, now)
	if !expires {
		return nil
	}
	replacing := lineage.BeingReplaced(t)
	for s := range t.Segments() {
		latest := t.SpanOf(s).Last
		if s.Rows == 0 {
			latest = s.Created
		}
		if s.Complete() && !t.Hidden(s.Name) && !replacing[s.Name] && latest < before {
			segments = append(segments, s)
		}
	}
	return segments
}

// expendableTimes returns the times at which a table's expired rows may go. In the realtime half of a hybrid table
// those are the times that the offline half answers for, and those past its retention too.
func expendableTimes(v *meta.View, t *meta.Table, now time.Time) timespan.Set {
	offline, _ := v.Halves(t.RawName)
	if offline == nil || !t.Realtime() {
		return timespan.Set{timespan.Always}
	}
	times := hybrid.CoverageOf(offline).Superseded()
	before, expires := cutoff(offline, now)
	if expires {
		return times.Union(timespan.Set{timespan.Through(before - 1)})
	}
	return times
}

// locateRows returns, by name, expendable times that hold every row of an expired segment whose range as a whole is not
// expendable. Offline segments never quite touch, so only a count can show that no row lies between two of them.
func (r *Retention) locateRows(ctx context.Context, t *meta.Table) map[string]timespan.Set {
	view, rowTimes := r.leader.View(), map[string]timespan.Set{}
	expendable, failed := expendableTimes(view, t, r.leader.Now()), map[*meta.Instance]bool{}
	for _, s := range expired(t, r.leader.Now()) {
		span, at := t.SpanOf(s), holderOf(view, t, s)
		if at == nil || failed[at] || expendable.Covers(span) || !expendable.Contains(span.First) || !expendable.Contains(span.Last) {
			continue
		}
		times := expendable.Within(span)
		rows, err := r.countRows(ctx, at, t, s, times)
		switch {
		case err != nil:
			failed[at] = true
			r.leader.Log.Warn("cannot count the rows of an expired segment", "segment", s.Name, "server", at.ID, "error", err)
		case rows == s.Rows:
			rowTimes[s.Name] = times
		}
	}
	return rowTimes
}

func (r *Retention) countRows(ctx context.Context, at *meta.Instance, t *meta.Table, s *meta.Segment, times timespan.Set) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	request := live.TimesRequest{TableID: t.ID, Segments: []live.SegmentRef{{Name: s.Name, Rows: s.Rows}}, Spans: times}
	request.Deletes = live.KeepDeleted // since the count is set against the record's
	tallies, err := r.servers.CountRows(ctx, at, request)
	total := 0
	for _, tally := range tallies {
		for _, rows := range tally.Counts {
			total += rows
		}
	}
	return total, err
}

package report

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Segments lists, for each half, the segments that overlap [start, end) or, with inside, that lie wholly in it.
// A segment with no known times overlaps every range, and lies in none but the whole of time.
func (r Report) Segments(name string, start, end int64, inside, withReplaced bool) ([]map[string][]string, error) {
	halves, err := r.view.Named(name)
	var lists []map[string][]string
	for _, t := range halves {
		names := []string{}
		for s := range t.Segments() {
			if s.Arriving == "" && s.Pending == nil && t.RewriteHiding(s.Name) == nil && (withReplaced || !t.Hidden(s.Name)) && inRange(t, s, start, end, inside) {
				names = append(names, s.Name)
			}
		}
		slices.Sort(names)
		lists = append(lists, map[string][]string{string(t.Type): names})
	}
	return lists, err
}

func inRange(t *meta.Table, s *meta.Segment, start, end int64, inside bool) bool {
	if t.TimesOf(s) == nil {
		return !inside || start == math.MinInt64 && end == math.MaxInt64
	}
	return t.InRange(s, start, end, inside)
}

func (r Report) segment(table, name string) (*meta.Table, *meta.Segment, error) {
	halves, err := r.view.Named(table)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range halves {
		if s := t.Segment(name); s != nil {
			return t, s, nil
		}
	}
	return nil, nil, refusal.NotFound.Errorf("Segment %s does not exist in table %s", name, table)
}

// SegmentMetadata returns the record of a segment, whose values are all strings, and describes the given columns.
func (r Report) SegmentMetadata(ctx context.Context, table, name string, columns []string) (any, error) {
	t, s, err := r.segment(table, name)
	if err != nil {
		return nil, err
	}
	record, indexes, described := describe(t, s), columnSizes{}, []object{}
	if len(columns) == 0 {
		return record, nil
	}
	err = r.addColumnSizes(ctx, indexes, t, []*meta.Segment{s}, columns)
	for _, field := range t.Schema.Fields {
		if sections := indexes[field.Name]; sections != nil {
			described = append(described, object{
				"columnName": field.Name, "dataType": field.Type.String(), "singleValue": !field.Multi,
				"hasDictionary": sections[container.SectionDictionary.String()] > 0, "indexSizeMap": sections,
			})
		}
	}
	record["columns"], record["indexes"] = described, indexes
	return record, err
}

// AllSegmentMetadata returns the record of each segment, by name.
func (r Report) AllSegmentMetadata(table string) (any, error) {
	halves, err := r.view.Named(table)
	records := object{}
	for _, t := range halves {
		for s := range t.Segments() {
			if t.RewriteHiding(s.Name) == nil {
				records[s.Name] = describe(t, s)
			}
		}
	}
	return records, err
}

// whyHidden says why queries do not read a segment.
func whyHidden(t *meta.Table, s *meta.Segment) string {
	for _, l := range t.Lineages() {
		if l.State != meta.Replacing && slices.Contains(l.Hidden(), s.Name) {
			return map[meta.LineageState]string{meta.Replaced: "REPLACED", meta.Reverted: "REVERTED"}[l.State]
		}
	}
	return "PENDING"
}

func describe(t *meta.Table, s *meta.Segment) object {
	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	record := object{"segment.creation.time": text(s.Created)}
	if t.Hidden(s.Name) {
		record["segment.hidden"] = whyHidden(t, s)
	}
	if s.Status != meta.InProgress {
		record["segment.total.docs"] = strconv.Itoa(s.Rows)
	}
	if s.Complete() {
		// Pinot's clients read the checksum as a signed decimal number.
		crc, _ := strconv.ParseUint(s.Hash, 16, 64)
		record["segment.crc"], record["segment.hash"] = text(int64(crc>>1)), s.Hash
		record["segment.size.in.bytes"], record["segment.download.url"] = text(s.Bytes), s.Location
	}
	if s.Cold() {
		record["segment.tier"] = s.Tier
	}
	if s.Times != nil {
		record["segment.start.time"], record["segment.end.time"] = text(s.Times.Min), text(s.Times.Max)
		record["segment.time.unit"] = "MILLISECONDS"
	}
	if s.Stream == nil {
		record["segment.push.time"] = text(s.Created)
		return record
	}
	record["segment.realtime.status"], record["segment.realtime.startOffset"] = string(s.Status), s.Stream.Start
	record["segment.realtime.numReplicas"] = strconv.Itoa(len(s.Servers))
	record["segment.flush.threshold.size"] = strconv.Itoa(s.Stream.FlushRows)
	if s.Stream.End != "" {
		record["segment.realtime.endOffset"] = s.Stream.End
	}
	return record
}

// Lineage lists a table's replacements of segments.
func (r Report) Lineage(table string) (any, error) {
	halves, err := r.view.Named(table)
	entries := object{}
	for _, t := range halves {
		for _, l := range t.Lineages() {
			if l.Rewrite {
				continue
			}
			entries[l.ID] = object{"segmentsFrom": orEmpty(l.From), "segmentsTo": orEmpty(l.To), "state": l.State, "timestamp": l.Changed}
		}
	}
	return object{"lineageEntries": entries}, err
}

// DeletedSegments lists the deleted segments whose files the deep store still has.
func (r Report) DeletedSegments(table string) (any, error) {
	halves, err := r.view.Named(table)
	byType := object{}
	for _, t := range halves {
		list := []object{}
		for d := range t.Trash() {
			if d.Discarded {
				continue
			}
			list = append(list, object{"segmentName": d.Segment.Name, "hash": d.Segment.Hash, "rows": d.Segment.Rows, "purgeTimeMs": d.Purge})
		}
		byType[string(t.Type)] = list
	}
	return byType, err
}

// orEmpty makes a list encode as [] rather than as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

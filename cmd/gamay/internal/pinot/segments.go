package pinot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

// segment is what Pinot's controller records of one.
type segment struct {
	name, crc string
	rows      int
	created   int64
	// committed is false while it consumes, or has no file yet.
	committed bool
	// start and end are offsets, of which the second is exclusive. An uploaded segment has none.
	start, end string
}

func (c *Cluster) segment(ctx context.Context, table, name string) (*segment, error) {
	var record map[string]any
	if err := c.get(ctx, "/segments/"+url.PathEscape(table)+"/"+url.PathEscape(name)+"/metadata", &record); err != nil {
		return nil, err
	}
	text := func(key string) string {
		value, _ := record["segment."+key].(string)
		return value
	}
	status := text("realtime.status")
	s := &segment{
		name: name, crc: text("crc"), committed: status != "IN_PROGRESS" && status != "COMMITTING",
		start: text("realtime.startOffset"), end: text("realtime.endOffset"),
	}
	s.created, _ = strconv.ParseInt(text("creation.time"), 10, 64) // it only places uploaded segments among the others
	if !s.committed {
		return s, nil
	}
	var err error
	if s.rows, err = strconv.Atoi(text("total.docs")); err != nil || s.rows < 0 {
		return nil, fmt.Errorf("segment %s of %s has no segment.total.docs in Pinot", name, table)
	}
	return s, nil
}

const requestsAtOnce = 8

// segments returns those of one half that are not hidden by a replacement, by name.
func (c *Cluster) segments(ctx context.Context, half *config.Table) ([]*segment, error) {
	var lists []map[config.TableType][]string
	path := "/segments/" + url.PathEscape(half.Name) + "?excludeReplacedSegments=true&type=" + string(half.Type)
	if err := c.get(ctx, path, &lists); err != nil {
		return nil, err
	}
	var names []string
	for _, list := range lists {
		names = append(names, list[half.Type]...)
	}
	slices.Sort(names)
	segments := make([]*segment, len(names))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(requestsAtOnce)
	for i, name := range names {
		asking.Go(func() (err error) {
			segments[i], err = c.segment(ctx, half.NameWithType(), name)
			return err
		})
	}
	return segments, asking.Wait()
}

// cut is the rows of one half that are to be copied, and where its stream goes on after them.
type cut struct {
	config     *config.Table
	segments   []placed
	partitions []*meta.Partition
}

// placed is a segment with its place in Gamay's record of the stream, if the table has one.
type placed struct {
	*segment
	stream *meta.StreamRange
}

// partition is the segments that belong to one of a stream.
type partition struct {
	consumed map[int]*segment // by sequence
	uploaded []*segment
}

// cutAt decides what to copy of a half. Each partition is cut before its first segment that is not committed, and is
// read on from that one's start. So each message is either in a copied segment or read from the stream, never both.
func cutAt(half *config.Table, segments []*segment) (*cut, error) {
	c := &cut{config: half}
	if half.Stream == nil {
		for _, s := range segments {
			c.add(s, nil)
		}
		return c, nil
	}
	partitions, err := byPartition(half, segments)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(partitions)) {
		if err := c.addPartition(id, partitions[id]); err != nil {
			return nil, fmt.Errorf("partition %d of %s: %w", id, half.NameWithType(), err)
		}
	}
	return c, nil
}

func (c *cut) add(s *segment, stream *meta.StreamRange) {
	if s.rows > 0 {
		c.segments = append(c.segments, placed{s, stream})
	}
}

// byPartition goes by names: table__partition__sequence__time for a consumed segment, and
// prefix__table__partition__time__suffix for an uploaded one that is meant for a partition.
func byPartition(half *config.Table, segments []*segment) (map[int]*partition, error) {
	partitions := map[int]*partition{}
	var others []*segment
	for _, s := range segments {
		id, sequence, consumed := parseConsumedName(s.name)
		if !consumed {
			others = append(others, s)
			continue
		}
		if partitions[id] == nil {
			partitions[id] = &partition{consumed: map[int]*segment{}}
		}
		if partitions[id].consumed[sequence] != nil {
			return nil, fmt.Errorf("segments %s and %s have the same place in their stream", partitions[id].consumed[sequence].name, s.name)
		}
		partitions[id].consumed[sequence] = s
	}
	for _, s := range others {
		id, named := parseUploadedName(s.name)
		if (!named || partitions[id] == nil) && !half.Keyed() && len(partitions) > 0 {
			id, named = slices.Min(slices.Collect(maps.Keys(partitions))), true // without keys, any will do
		}
		if !named || partitions[id] == nil {
			return nil, fmt.Errorf("segment %s of %s was uploaded, and its name gives no partition of the stream", s.name, half.NameWithType())
		}
		partitions[id].uploaded = append(partitions[id].uploaded, s)
	}
	return partitions, nil
}

func parseConsumedName(name string) (id, sequence int, ok bool) {
	parts := strings.Split(name, "__")
	if len(parts) != 4 {
		return 0, 0, false
	}
	id, idErr := strconv.Atoi(parts[1])
	sequence, sequenceErr := strconv.Atoi(parts[2])
	return id, sequence, idErr == nil && sequenceErr == nil
}

func parseUploadedName(name string) (id int, ok bool) {
	parts := strings.Split(name, "__")
	if len(parts) != 5 {
		return 0, false
	}
	id, err := strconv.Atoi(parts[2])
	return id, err == nil
}

func (c *cut) addPartition(id int, p *partition) error {
	record := &meta.Partition{ID: id}
	var ordered []*segment
	for _, sequence := range slices.Sorted(maps.Keys(p.consumed)) {
		s := p.consumed[sequence]
		record.Opened, record.Offset = sequence+1, s.end
		if !s.committed {
			record.Offset = s.start
			break
		}
		ordered = append(ordered, s)
	}
	if _, err := strconv.ParseUint(record.Offset, 10, 63); err != nil {
		return fmt.Errorf("its last segment has the offset %q, so there is no telling where to read on", record.Offset)
	}
	// Of two rows of a key that compare equal, Pinot takes the one in the segment that was created later.
	slices.SortStableFunc(p.uploaded, func(a, b *segment) int { return cmp.Compare(a.created, b.created) })
	for _, s := range p.uploaded {
		at := len(ordered)
		for at > 0 && ordered[at-1].created > s.created {
			at--
		}
		ordered = slices.Insert(ordered, at, s)
	}
	for sequence, s := range ordered {
		c.add(s, &meta.StreamRange{Partition: id, Sequence: sequence, Start: cmp.Or(s.start, "0"), End: cmp.Or(s.end, "0")})
	}
	record.Opened = max(record.Opened, len(ordered)) // past Pinot's numbers too, so that no name comes twice
	c.partitions = append(c.partitions, record)
	return nil
}

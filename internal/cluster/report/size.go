package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/internal/cluster/meta"
	"github.com/gamaydb/gamay/internal/cluster/server"
)

// sizes count bytes on servers. Estimated adds the replicas that are assigned but have not reported.
type sizes struct {
	Reported   int64 `json:"reportedSizeInBytes"`
	Estimated  int64 `json:"estimatedSizeInBytes"`
	PerReplica int64 `json:"reportedSizePerReplicaInBytes"`
}

func (s *sizes) add(more sizes) {
	s.Reported += more.Reported
	s.Estimated += more.Estimated
	s.PerReplica += more.PerReplica
}

type tableSize struct {
	Name string `json:"tableName"`
	sizes
	Offline  *halfSize `json:"offlineSegments"`
	Realtime *halfSize `json:"realtimeSegments"`
}

type halfSize struct {
	sizes
	Missing  int                    `json:"missingSegments"`
	Segments map[string]segmentSize `json:"segments"`
}

type segmentSize struct {
	sizes
	Servers map[string]replicaSize `json:"serverInfo"`
}

type replicaSize struct {
	Segment string `json:"segmentName"`
	Bytes   int64  `json:"diskSizeInBytes"`
}

// Size returns the bytes that a table takes on its servers, if verbose also for each segment.
func (r Report) Size(name string, verbose bool) (any, error) {
	halves, err := r.halves(name)
	total := tableSize{Name: name}
	for _, t := range halves {
		half := sizeOfHalf(t, verbose)
		if total.add(half.sizes); t.Realtime() {
			total.Realtime = half
		} else {
			total.Offline = half
		}
	}
	return total, err
}

func sizeOfHalf(t *meta.Table, verbose bool) *halfSize {
	half := &halfSize{Segments: map[string]segmentSize{}}
	for s := range t.Segments() {
		size := sizeOfSegment(t, s)
		if half.add(size.sizes); len(size.Servers) == 0 {
			half.Missing++
		}
		if verbose {
			half.Segments[s.Name] = size
		}
	}
	return half
}

func sizeOfSegment(t *meta.Table, s *meta.Segment) segmentSize {
	size := segmentSize{Servers: map[string]replicaSize{}}
	for _, server := range s.Servers {
		replica := t.Replica(s.Name, server)
		size.Estimated += cmp.Or(replica.Bytes, s.Bytes)
		if replica.Serving() {
			size.Servers[server] = replicaSize{s.Name, replica.Bytes}
			size.Reported += replica.Bytes
			size.PerReplica = max(size.PerReplica, replica.Bytes)
		}
	}
	return size
}

// TableMetadata sums up one replica of a table's segments, and for the given columns also their bytes.
func (r Report) TableMetadata(ctx context.Context, name string, columns []string) (any, error) {
	halves, err := r.halves(name)
	if err != nil {
		return nil, err
	}
	var bytes, rows int64
	count, byColumn := 0, columnSizes{}
	for _, t := range halves {
		segments := slices.DeleteFunc(slices.Collect(t.Segments()), func(s *meta.Segment) bool { return t.Hidden(s.Name) })
		for _, s := range segments {
			bytes += cmp.Or(sizeOfSegment(t, s).PerReplica, s.Bytes)
			rows += int64(s.Rows)
		}
		count += len(segments)
		if err := r.addColumnSizes(ctx, byColumn, t, segments, columns); err != nil {
			return nil, err
		}
	}
	return object{
		"tableName": name, "diskSizeInBytes": bytes, "numSegments": count, "numRows": rows, "columnIndexSizeMap": byColumn,
		"columnLengthMap": object{}, "columnCardinalityMap": object{}, "maxNumMultiValuesMap": object{},
	}, nil
}

// columnSizes holds bytes by column and kind of section.
type columnSizes = map[string]map[string]int64

func chosen(columns []string, column string) bool {
	return slices.Contains(columns, "*") || slices.Contains(columns, column)
}

// addColumnSizes asks one replica of each segment. The files may differ from the committed ones, after a reload.
func (r Report) addColumnSizes(ctx context.Context, total columnSizes, t *meta.Table, segments []*meta.Segment, columns []string) error {
	if len(columns) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	byServer := map[*meta.Instance][]server.SegmentRef{}
	for _, s := range segments {
		for _, replica := range t.Replicas(s.Name) {
			if at := r.view.Instance(replica.Server); at != nil && replica.State == meta.Online {
				byServer[at] = append(byServer[at], server.SegmentRef{Name: s.Name, Rows: s.Rows})
				break
			}
		}
	}
	for at, refs := range byServer {
		sizes, err := r.servers.Sizes(ctx, at, server.ScanRequest{TableID: t.ID, Segments: refs})
		if err != nil {
			return err
		}
		maps.DeleteFunc(sizes, func(column string, _ map[string]int64) bool { return !chosen(columns, column) })
		server.AddSizes(total, sizes)
	}
	return nil
}

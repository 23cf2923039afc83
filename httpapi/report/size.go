package report

import (
	"cmp"
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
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
	Offline  *halfSize   `json:"offlineSegments"`
	Realtime *halfSize   `json:"realtimeSegments"`
	Columns  columnSizes `json:"columnSizes,omitempty"`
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

// Size returns the bytes that a table takes on its servers, if verbose also for each segment. For the given columns
// it adds their bytes in one replica.
func (r Report) Size(ctx context.Context, name string, verbose bool, columns []string) (any, error) {
	halves, err := r.view.Named(name)
	total := tableSize{Name: name, Columns: columnSizes{}}
	for _, t := range halves {
		if len(columns) > 0 {
			if err := r.addColumnSizes(ctx, total.Columns, t, visibleSegments(t), columns); err != nil {
				return nil, err
			}
		}
		half := sizeOfHalf(t, verbose)
		total.add(half.sizes)
		if t.Realtime() {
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
		if t.RewriteHiding(s.Name) != nil {
			continue
		}
		size := sizeOfSegment(t, s)
		half.add(size.sizes)
		if len(size.Servers) == 0 {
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
		if !s.Cold() {
			size.Estimated += cmp.Or(replica.Bytes, s.Bytes)
		}
		if replica.Serving() {
			size.Servers[server] = replicaSize{s.Name, replica.Bytes}
			size.Reported += replica.Bytes
			size.PerReplica = max(size.PerReplica, replica.Bytes)
		}
	}
	return size
}

package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// streams reaches the streams of tables.
type streams struct {
	lookup     func(name string) (string, bool)
	openSource func(settings map[string]string) (stream.Source, error)
	now        func() time.Time
}

// check says why a table could not read its stream, without reaching it.
func (s *streams) check(v *meta.View, schema *config.Schema, table *config.Table, isNew bool) error {
	servers := max(len(v.Members()), len(v.Instances(meta.RoleServer)))
	if isNew && table.Pushed() && min(table.Replication, servers) > 1 {
		return refusal.Invalid.Errorf("streamType push keeps its log on the disk of one server, so it cannot have %d replicas: "+
			"set replication to 1, or use a stream that all servers can read, such as Kafka", table.Replication)
	}
	expanded, err := table.Expand(s.lookup)
	if err != nil {
		return err
	}
	source, err := s.openSource(expanded.Stream.Properties)
	if err != nil {
		return err
	}
	return errors.Join(source.Close(), ingest.CheckDecoder(schema, expanded))
}

const (
	streamTimeout = 30 * time.Second
	streamsAtOnce = 16
)

func (s *streams) open(table *config.Table) (stream.Source, error) {
	table, err := table.Expand(s.lookup)
	if err != nil {
		return nil, err
	}
	return s.openSource(table.Stream.Properties)
}

// firstPartitions returns the records with which a new table begins.
func (s *streams) firstPartitions(ctx context.Context, table *config.Table) (map[int]*meta.Partition, error) {
	start := stream.Largest()
	from := table.Stream.Start
	switch {
	case from.Smallest:
		start = stream.Smallest()
	case from.Ago > 0:
		start = stream.At(s.now().Add(-from.Ago))
	case !from.At.IsZero():
		start = stream.At(from.At)
	}
	partitions, err := s.locateAll(ctx, table, start)
	return partitions, refusal.Invalid.Wrap(err)
}

func (s *streams) locateAll(ctx context.Context, table *config.Table, start stream.Start) (map[int]*meta.Partition, error) {
	source, err := s.open(table)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	partitions, err := locate(ctx, source, start, func(int) bool { return true })
	if err != nil {
		return nil, fmt.Errorf("cannot read the stream of table %s: %w", table.NameWithType(), err)
	}
	return partitions, nil
}

// locate returns a record for each of the stream's partitions that is wanted, with its offset at start.
func locate(ctx context.Context, source stream.Source, start stream.Start, wanted func(id int) bool) (map[int]*meta.Partition, error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	listed, err := source.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	partitions := map[int]*meta.Partition{}
	var asking errgroup.Group
	asking.SetLimit(streamsAtOnce)
	for _, p := range listed {
		if !wanted(p.ID) {
			continue
		}
		record := &meta.Partition{ID: p.ID, Fingerprint: p.Fingerprint, Bookmark: p.Bookmark, Parents: p.Parents}
		partitions[p.ID] = record
		asking.Go(func() error {
			offset, err := source.Locate(ctx, p.ID, start)
			record.Offset = offset.String()
			return err
		})
	}
	return partitions, asking.Wait()
}

package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const (
	discoveryInterval = 5 * time.Second
	streamTimeout     = 30 * time.Second
	streamsAtOnce     = 16
)

func (c *Controller) openSource(table *config.Table) (stream.Source, error) {
	table, err := table.Expand(c.opts.Lookup)
	if err != nil {
		return nil, err
	}
	return c.opts.OpenSource(table.Stream.Properties)
}

// firstPartitions returns the records with which a new table begins.
func (c *Controller) firstPartitions(ctx context.Context, table *config.Table) (map[int]*meta.Partition, error) {
	start := stream.Largest()
	switch from := table.Stream.Start; {
	case from.Smallest:
		start = stream.Smallest()
	case from.Ago > 0:
		start = stream.At(c.opts.Now().Add(-from.Ago))
	case !from.At.IsZero():
		start = stream.At(from.At)
	}
	partitions, err := c.locateAll(ctx, table, start)
	return partitions, refusal.Invalid.Wrap(err)
}

func (c *Controller) locateAll(ctx context.Context, table *config.Table, start stream.Start) (map[int]*meta.Partition, error) {
	source, err := c.openSource(table)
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
		record := &meta.Partition{ID: p.ID, Fingerprint: p.Fingerprint, Parents: p.Parents}
		partitions[p.ID] = record
		asking.Go(func() error {
			offset, err := source.Locate(ctx, p.ID, start)
			record.Offset = offset.String()
			return err
		})
	}
	return partitions, asking.Wait()
}

// streams looks for new partitions, keeping each table's source open from one look to the next.
type streams struct {
	*Controller
	sources map[*meta.Spec]stream.Source
}

func newStreams(c *Controller) *streams { return &streams{c, map[*meta.Spec]stream.Source{}} }

func (c *Controller) watchStreams(ctx context.Context) {
	s := newStreams(c)
	defer s.close()
	c.every(ctx, discoveryInterval, "look for new partitions", func(ctx context.Context) error {
		s.discoverAll(ctx)
		return nil
	})
}

func (s *streams) close() {
	for _, source := range s.sources {
		_ = source.Close() // nothing is written to a source
	}
}

func (s *streams) discoverAll(ctx context.Context) {
	kept := map[*meta.Spec]stream.Source{}
	var looking errgroup.Group
	looking.SetLimit(streamsAtOnce)
	for _, t := range s.cache.View().Tables() {
		if !t.Realtime() {
			continue
		}
		source, err := s.sources[t.Spec], error(nil)
		delete(s.sources, t.Spec)
		if source == nil {
			source, err = s.openSource(t.Config)
		}
		if err != nil {
			s.alert(streamUnreachable, t, err)
			continue
		}
		kept[t.Spec] = source
		looking.Go(func() error {
			if err := s.discover(ctx, t, source); ctx.Err() == nil {
				s.alert(streamUnreachable, t, err)
			}
			return nil
		})
	}
	_ = looking.Wait() // failures became alerts
	s.close()
	s.sources = kept
}

// discover records a stream's new partitions, to be read from their beginning.
func (c *Controller) discover(ctx context.Context, t *meta.Table, source stream.Source) error {
	found, err := locate(ctx, source, stream.Smallest(), func(id int) bool { return unknown(t, id) })
	if err != nil || len(found) == 0 {
		return err
	}
	return c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for id, p := range found {
			if unknown(t, id) {
				change.Partitions[id] = c.restart(t.Partition(id), p)
			}
		}
		before := len(slices.DeleteFunc(t.Partitions(), func(p *meta.Partition) bool { return p.Absent }))
		if t.Config.Keyed() && before > 0 && change.Len() > 0 {
			change.Record = new(*t.TableRecord)
			change.Record.Pause = &meta.Pause{Since: c.opts.Now().UnixMilli(), Automatic: true, Comment: fmt.Sprintf(
				"the stream went from %d partitions to %d, so a key may now arrive in another partition than its earlier rows, "+
					"and count twice: recreate the table, or resume it if keys have not moved", before, before+change.Len())}
		}
		return nil
	})
}

func unknown(t *meta.Table, partition int) bool {
	return t.Partition(partition) == nil || t.Partition(partition).Absent
}

// consumersTimeout bounds the wait for servers to start consuming. One that cannot keeps trying, and shows why.
const consumersTimeout = 10 * time.Second

// awaitConsuming opens the segments that a table lacks, and waits for their running servers to take them up.
func (c *Controller) awaitConsuming(ctx context.Context, tableID string) {
	ctx, cancel := context.WithTimeout(ctx, consumersTimeout)
	defer cancel()
	if c.campaign(ctx) != nil || c.repair(ctx, tableID, c.observe(c.cache.View())) != nil {
		return // the table is stored, and supervise will get to it
	}
	_, _ = c.cache.Await(ctx, func(v *meta.View) bool {
		t := v.TableByID(tableID)
		return t == nil || !slices.ContainsFunc(t.Partitions(), func(p *meta.Partition) bool {
			s := t.Segment(p.Consuming)
			return s != nil && (s.Spec != t.CurrentSpec || slices.ContainsFunc(s.Servers, func(server string) bool {
				return v.Instance(server) != nil && t.Replica(s.Name, server).State == meta.Offline
			}))
		})
	})
}

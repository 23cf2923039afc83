package controller

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/stream"
)

// discovery looks for new partitions, keeping each table's source open from one look to the next.
type discovery struct {
	leader  *leader.Leader
	streams *streams
	sources map[*meta.Spec]stream.Source
}

func (d *discovery) close() {
	for _, source := range d.sources {
		_ = source.Close() // nothing is written to a source
	}
}

func (d *discovery) discoverAll(ctx context.Context) {
	kept := map[*meta.Spec]stream.Source{}
	var looking errgroup.Group
	looking.SetLimit(streamsAtOnce)
	for _, t := range d.leader.View().Tables() {
		if !t.Realtime() || t.Switching != nil {
			continue
		}
		source, err := d.sources[t.Spec], error(nil)
		delete(d.sources, t.Spec)
		if source == nil {
			source, err = d.streams.open(t.Config)
		}
		if err != nil {
			d.leader.Alert(streamUnreachable, t, err)
			continue
		}
		kept[t.Spec] = source
		looking.Go(func() error {
			if err := d.discover(ctx, t, source); ctx.Err() == nil {
				d.leader.Alert(streamUnreachable, t, err)
			}
			return nil
		})
	}
	_ = looking.Wait() // failures became alerts
	d.close()
	d.sources = kept
}

// discover records a stream's new partitions, to be read from their beginning.
func (d *discovery) discover(ctx context.Context, t *meta.Table, source stream.Source) error {
	found, err := locate(ctx, source, stream.Smallest(), func(id int) bool { return unknown(t, id) })
	if err != nil || len(found) == 0 {
		return err
	}
	return d.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for id, p := range found {
			if unknown(t, id) {
				change.Partitions[id] = restart(t.Partition(id), p, d.leader.Now())
			}
		}
		before := len(slices.DeleteFunc(t.Partitions(), func(p *meta.Partition) bool { return p.Absent }))
		if t.Config.Keyed() && before > 0 && change.Len() > 0 {
			change.Record = new(*t.TableRecord)
			change.Record.Pause = &meta.Pause{Since: d.leader.Now().UnixMilli(), Automatic: true, Repartitioned: true, Comment: fmt.Sprintf(
				"the stream went from %d partitions to %d, so a key may now arrive in another partition than its earlier rows, "+
					"and count twice: recreate the table or, if producers keep each key where it was, resume with keysUnmoved=true",
				before, before+change.Len())}
		}
		return nil
	})
}

func unknown(t *meta.Table, partition int) bool {
	return t.Partition(partition) == nil || t.Partition(partition).Absent
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/stream/push"
)

var errSwitched = errors.New("a push table began to switch to Kafka during the backup: try again")

// flushLog waits until a table that was fed by push has all of its log in segments or in its stream.
func (b *Backups) flushLog(ctx context.Context, t *meta.Table, logEnd LogEnd) error {
	view, err := b.leader.Cache.Await(ctx, func(v *meta.View) bool {
		t = cmp.Or(v.TableByID(t.ID), t)
		return v.TableByID(t.ID) == nil || t.Switching == nil
	})
	if err != nil || t.SwitchedAt == "" {
		return err
	}
	for _, id := range t.Partition(0).Servers {
		if server := view.Instance(id); server != nil && err == nil {
			_, err = logEnd(ctx, server, t.ID)
		}
	}
	return err
}

// sealLog gets all that a push table's log holds into the deep store. That may take several segments.
func (b *Backups) sealLog(ctx context.Context, t *meta.Table, logEnd LogEnd) error {
	servers := t.Partition(0).Servers
	if len(servers) == 0 || b.leader.View().Instance(servers[0]) == nil {
		return errors.New("the server that has its push log is not running")
	}
	end, err := logEnd(ctx, b.leader.View().Instance(servers[0]), t.ID)
	if err != nil {
		return err
	}
	for before := ""; ; {
		closed, err := b.openDespitePause(ctx, t, end)
		if err != nil {
			return err
		}
		ends, err := b.seal(ctx, t)
		reached := cmp.Or(ends[0], closed)
		if err != nil || push.Drained(reached, end) {
			return err
		}
		if reached == before && ends[0] != "" {
			return fmt.Errorf("its push log cannot be read past offset %s: GET /tables/%s/health says why", reached, t.RawName)
		}
		before = reached
	}
}

// openDespitePause gives a paused table one more segment if rows wait in its log. It returns where the closed ones end.
func (b *Backups) openDespitePause(ctx context.Context, t *meta.Table, logEnd string) (closed string, err error) {
	err = b.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		if !t.Config.Pushed() {
			return errSwitched
		}
		closed = t.Partition(0).Offset
		if t.Pause != nil && !push.Drained(closed, logEnd) {
			resumed := *t
			resumed.TableRecord = new(*t.TableRecord)
			resumed.Pause = nil
			commit.Open(&resumed, t.Partition(0), b.leader.Now(), change)
		}
		return nil
	})
	return closed, err
}

package controller

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

func TestFilesThatWereNeverCommittedAreDeletedAfterADay(t *testing.T) {
	r := offlineRig(t)
	r.addTable(config.Realtime, 1)
	r.ingest("kept", daysAgo(1))
	r.ingest("deleted", daysAgo(1))
	must(r.Segments.Delete(r.ctx, offline, []string{"deleted"}, nil))(t)
	r.commit(1, 10, daysAgo(0), daysAgo(0))
	committing := must(startCommit(r.ctx, r.Controller, 0, 20))(t)
	files, streamed := r.table(offline).ID, r.table(realtime).ID
	for _, key := range []string{
		deepstore.Key(files, "failed.upload", "01"), deepstore.Key(files, "kept", "02"), committing.File.Location,
	} {
		r.ok(r.deep.Put(r.ctx, key, strings.NewReader(""), 0))
	}
	for _, want := range []int{4, 4, 2} {
		r.ok(r.auditor.Run(r.ctx))
		r.expectFiles(files, want)
		r.expectFiles(streamed, 2)
		r.elapsed.Add(int64(12 * time.Hour))
	}
	r.ok(r.Segments.Restore(r.ctx, offline, "deleted", false))
}

func TestAPurgedTableLeavesNoFolderAndNoRecord(t *testing.T) {
	r := offlineRig(t)
	r.ingest("s", daysAgo(1))
	path, _ := deepstore.LocalPath(r.deep, r.table(offline).Segment("s").Location)
	must(r.Tables.Delete(r.ctx, offline, new(time.Duration)))(t)
	if _, err := os.Stat(filepath.Dir(path)); !errors.Is(err, fs.ErrNotExist) || len(r.leader.Cache.View().DroppedTables()) > 0 {
		t.Errorf("its folder gives %v, and the dropped tables are %v", err, r.leader.Cache.View().DroppedTables())
	}
}

func TestATaskPassesOverATableThatIsDroppedMeanwhile(t *testing.T) {
	r := offlineRig(t)
	r.addTable(config.Realtime, 1)
	var reached []string
	r.ok(r.leader.EachTable(func(table *meta.Table) error {
		reached = append(reached, table.Name())
		if !table.Realtime() {
			must(r.Tables.Delete(r.ctx, offline, nil))(t)
		}
		return r.leader.UpdateTable(r.ctx, table, func(*meta.Table, *meta.TableChange) error { return nil })
	}))
	if len(reached) != 2 {
		t.Errorf("the task reached only %v", reached)
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cmd/gamay/internal/pinot"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/vfs"
)

// importPause is why an imported table is paused until its rows have been counted.
const importPause = "gamay import is counting the copied rows"

// A table is marked just before it is sent. So a run that finds it on the server knows it for an earlier run's work.
func (c *importCommand) markPath(table string) string { return filepath.Join(c.workDir, table+".sent") }

func (c *importCommand) isMarked(table string) bool {
	_, err := os.Stat(c.markPath(table))
	return err == nil
}

func (c *importCommand) importTable(ctx context.Context, t *pinot.Table) error {
	name := t.Schema.Name
	stage := &pinot.Stage{Cluster: c.source, Table: t, Dir: filepath.Join(c.workDir, name+".segments"), PageRows: c.pageRows}
	stage.Progress = func(segment string, done, total int) { c.status.showf("Copying %s, %d of %d", segment, done+1, total) }
	exists, err := c.exists(ctx, name)
	switch {
	case err != nil:
	case exists && c.isMarked(name):
		c.printf("%s was copied by an earlier run", name)
	default:
		err = c.copyTable(ctx, stage)
	}
	if err == nil && t.Halves[0].Stream != nil {
		err = c.resume(ctx, name)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(stage.Dir)
}

func (c *importCommand) copyTable(ctx context.Context, stage *pinot.Stage) error {
	name := stage.Table.Schema.Name
	if err := stage.Fill(ctx); err != nil {
		return fmt.Errorf("%w; run the import again to go on from there", err)
	}
	if err := vfs.WriteFile(vfs.OS, c.markPath(name), nil); err != nil {
		return err
	}
	c.status.showf("Sending %s", name)
	err := c.send(ctx, stage)
	refused, answered := errors.AsType[*apiError](err)
	if answered && refused.Status/100 == 4 { // so a table of that name is somebody else's
		err = errors.Join(err, os.Remove(c.markPath(name)))
	}
	if err != nil {
		return err
	}
	for _, half := range stage.Table.Halves {
		rows, segments := stage.Rows(half)
		if err := c.checkStored(ctx, half, rows); err != nil {
			return errors.Join(err, os.Remove(c.markPath(name)))
		}
		c.printf("Copied %s of %s in %s", count(rows, "row"), half.NameWithType(), count(segments, "segment"))
	}
	return nil
}

// send has the server restore the table, which it does whole or not at all.
func (c *importCommand) send(ctx context.Context, stage *pinot.Stage) error {
	body, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(stage.WriteBackup(w, meta.Pause{Comment: importPause, Since: time.Now().UnixMilli()}))
	}()
	err := c.client.call(ctx, http.MethodPost, "/restore", "application/octet-stream", body, nil)
	body.Close()
	<-written
	return err
}

// resume starts a table's stream, unless somebody else has paused it.
func (c *importCommand) resume(ctx context.Context, table string) error {
	path := "/tables/" + url.PathEscape(table)
	var pause struct{ Comment string }
	if err := c.client.callJSON(ctx, http.MethodGet, path+"/pauseStatus", nil, &pause); err != nil || pause.Comment != importPause {
		return err
	}
	return c.client.callJSON(ctx, http.MethodPost, path+"/resumeConsumption", nil, nil)
}

func (c *importCommand) countHere(ctx context.Context, half *config.Table, options string) (int64, error) {
	return pinot.OneNumber(pinot.Query(ctx, c.client.callJSON, "/query/sql", pinot.CountQuery(half.NameWithType()), options))
}

// checkStored counts a half's rows before its stream has added any.
func (c *importCommand) checkStored(ctx context.Context, half *config.Table, copied int64) error {
	stored, err := c.countHere(ctx, half, "skipUpsert=true")
	if err != nil {
		return err
	}
	shrinks := half.Upsert != nil || half.RollsUp() // in the background, from the moment that it exists
	if stored > copied || stored < copied && !shrinks {
		return fmt.Errorf("%s holds %d rows, and %d were copied: drop the table, and import it again", half.NameWithType(), stored, copied)
	}
	return nil
}

const countEvery = 200 * time.Millisecond

// compareCounts waits until the server and Pinot give a half the same count. While messages arrive they never need,
// and it is enough that the server's count passes through those that Pinot has given meanwhile.
func (c *importCommand) compareCounts(ctx context.Context, half *config.Table) error {
	name, deadline := half.NameWithType(), time.Now().Add(c.wait)
	first, err := c.source.Count(ctx, name)
	for err == nil {
		var here, there int64
		if here, err = c.countHere(ctx, half, ""); err != nil {
			break
		}
		if there, err = c.source.Count(ctx, name); err != nil {
			break
		}
		switch {
		case here == there:
			c.printf("%s has %s, as in Pinot", name, count(here, "row"))
			return nil
		case half.RollsUp():
			c.printf("%s has %s and Pinot %d, since each rolls rows up in its own time", name, count(here, "row"), there)
			return nil
		case half.Stream != nil && first < here && here < there:
			c.printf("%s keeps pace with its stream: it had %s while Pinot went from %d to %d", name, count(here, "row"), first, there)
			return nil
		case half.Stream == nil || time.Now().After(deadline):
			return fmt.Errorf("%s has %s, but %d in Pinot", name, count(here, "row"), there)
		}
		c.status.showf("Waiting for %s, with %d rows to Pinot's %d", name, here, there)
		select {
		case <-time.After(countEvery):
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return fmt.Errorf("cannot compare the counts of %s: %w", name, err)
}

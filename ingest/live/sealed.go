package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/vfs"
)

func (r *replica) fileID(hash string) FileID { return FileID{r.table.id, r.name, hash} }

// isDamage is false for the file of a newer release, which is sound and must stay where that release will find it.
func isDamage(err error) bool {
	_, damaged := errors.AsType[*format.DamageError](err)
	return damaged && !errors.Is(err, format.ErrTooNew)
}

func (r *replica) open(file localFile, rowsID uint64) (*content, error) {
	opened, err := index.Open(r.path(file))
	if err != nil {
		return nil, err
	}
	c := &content{file: opened, localFile: file, rowsID: rowsID}
	c.damaged = func(err error) { r.quarantine(c, err) }
	return c, nil
}

// openFound opens the last of the files that an earlier run left and that fit, or returns nil if there is none.
func (r *replica) openFound(ctx context.Context, fits func(*content) bool) (c *content, err error) {
	r.table.mu.RLock()
	found := slices.Clone(r.found)
	r.table.mu.RUnlock()
	for _, file := range slices.Backward(found) {
		err = r.table.host.opens.run(ctx, func() error {
			c, err = r.open(file, newRowsID())
			return err
		})
		if isDamage(err) {
			r.table.log.Error("segment file is damaged", "segment", r.name, "cause", err)
			r.table.counters.quarantined.Inc()
			err = r.table.host.setAside(r.path(file), damagedDir)
			r.edit(func() { r.found = slices.DeleteFunc(r.found, func(f localFile) bool { return f == file }) })
		} else if err == nil && fits(c) {
			return c, nil
		}
		c.release()
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// install makes a file answer queries, and deletes the segment's others. The committed file stays beside a reloaded one
// while the deep store lacks it.
func (r *replica) install(c *content) {
	var obsolete []localFile
	r.edit(func() {
		if old := r.content; old != nil && old.file != nil {
			r.found = append(r.found, old.localFile)
		}
		others := r.found
		r.found = nil
		for _, file := range others {
			switch {
			case file == c.localFile:
			case file == localFile{hash: c.hash} && !r.segment.Stored:
				r.found = append(r.found, file)
			default:
				obsolete = append(obsolete, file)
			}
		}
		r.recovering, r.lost = false, false
		r.replace(c)
	})
	for _, file := range obsolete {
		if err := r.table.host.options.FS.Remove(r.path(file)); err != nil {
			r.table.log.Warn("cannot delete a replaced file", "cause", err)
		}
	}
}

// load makes the committed file answer queries.
func (r *replica) load(ctx context.Context) error {
	s, _ := r.known()
	c, err := r.openFound(ctx, func(c *content) bool { return c.hash == s.Hash })
	fetched := c == nil && err == nil
	if fetched {
		c, err = r.fetch(ctx, s.Hash)
	}
	if err != nil {
		r.edit(func() {
			r.lost = ctx.Err() == nil && r.content == nil && s.Stream != nil && (!s.Stored || isDamage(err))
		})
		return err
	}
	spec := r.table.currentSpec()
	if fetched && s.Reload > 0 {
		// Other replicas may show columns that a reload filled. If this fails, the reload job says why.
		if rebuilt, err := r.rebuild(ctx, c, &s, spec); err == nil {
			c.release()
			c = rebuilt
		}
	}
	r.edit(func() {
		r.reloaded, r.refetched = 0, s.Reload
		if c.builtWith(&s) == spec.Number {
			r.reloaded = s.Reload
		}
	})
	r.install(c)
	return nil
}

func (c *content) builtWith(s *Segment) int {
	if c.spec > 0 {
		return c.spec - 1
	}
	return s.Spec.Number
}

func (r *replica) fetch(ctx context.Context, hash string) (*content, error) {
	host, file := r.table.host, localFile{hash: hash}
	err := host.downloads.run(ctx, func() error { return host.options.Cluster.Download(ctx, r.fileID(hash), r.path(file)) })
	if err != nil {
		return nil, fmt.Errorf("download: %w", err)
	}
	return r.openNew(ctx, file, newRowsID())
}

// keepTrackOf notes a new file, so that it is deleted in time if it never comes to answer queries.
func (r *replica) keepTrackOf(file localFile) {
	r.edit(func() {
		if !slices.Contains(r.found, file) {
			r.found = append(r.found, file)
		}
	})
}

// reload rebuilds the file with the current spec. Queries read the old one until the new one is complete.
func (r *replica) reload(ctx context.Context) (err error) {
	r.table.mu.RLock()
	s, spec, from, refetched := r.segment, r.table.spec, r.content.acquire(), r.refetched
	r.table.mu.RUnlock()
	if from == nil { // quarantined just now
		return nil
	}
	if s.Refetch && refetched < s.Reload {
		from.release()
		if from, err = r.fetch(ctx, s.Hash); err != nil {
			return err
		}
	}
	defer from.release()
	c, err := r.rebuild(ctx, from, &s, spec)
	if err != nil {
		return fmt.Errorf("reload: %w", err)
	}
	r.install(c)
	r.edit(func() { r.reloaded, r.refetched = s.Reload, s.Reload })
	return nil
}

// rebuild returns a reference to the rows of old as spec would store them, which may be old itself.
func (r *replica) rebuild(ctx context.Context, old *content, s *Segment, spec Spec) (*content, error) {
	if old.builtWith(s) == spec.Number {
		return old.acquire(), nil
	}
	file := localFile{hash: old.hash, spec: spec.Number + 1}
	err := r.table.host.builds.run(ctx, func() error {
		return vfs.WriteAtomic(r.table.host.options.FS, r.path(file), func(w io.Writer) error {
			_, err := ingest.Rebuild(ctx, w, old.file, spec.Schema, spec.Config)
			return err
		})
	})
	if isDamage(err) {
		old.damaged(err)
	}
	if err != nil {
		return nil, err
	}
	return r.openNew(ctx, file, old.rowsID)
}

// store copies the file of a segment that was committed without one in the deep store, and tells the controller.
func (r *replica) store(ctx context.Context) error {
	s, _ := r.known()
	cluster := r.table.host.options.Cluster
	original, err := r.open(localFile{hash: s.Hash}, 0)
	if err != nil {
		return err
	}
	defer original.release()
	if err := original.file.Verify(); err != nil {
		if _, c := r.known(); c != nil && c.localFile == original.localFile {
			c.damaged(err)
		}
		return err
	}
	file := r.table.currentSpec().Describe(original.file.Summary())
	if file.Location, err = cluster.Upload(ctx, r.fileID(s.Hash), r.path(original.localFile)); err != nil {
		return fmt.Errorf("upload: %w", err)
	}
	request := r.identity(&s)
	request.Kind, request.Position, request.File = completion.CommitEnd, completion.Position{Offset: s.End, Rows: s.Rows}, &file
	if reply := r.table.host.call(ctx, request); reply.Status != completion.CommitSuccess {
		return fmt.Errorf("the controller answered %s to the uploaded copy: %s", reply.Status, reply.Cause)
	}
	r.edit(func() { r.uploaded = true })
	return nil
}

package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/live/filestore"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/vfs"
)

func (r *replica) fileID(hash string) FileID {
	return FileID{TableID: r.table.id, Segment: r.name, Hash: hash}
}

// isDamage is false for the file of a newer release, which is sound and must stay where that release will find it.
func isDamage(err error) bool {
	_, damaged := errors.AsType[*format.DamageError](err)
	return damaged && !errors.Is(err, format.ErrTooNew)
}

func (r *replica) open(file filestore.Version, rowsID uint64) (*content, error) {
	opened, err := index.Open(r.path(file))
	if err != nil {
		return nil, err
	}
	c := &content{file: opened, Version: file, rowsID: rowsID}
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
			err = r.table.folder.Quarantine(r.name, file)
			r.edit(func() { r.found = slices.DeleteFunc(r.found, func(f filestore.Version) bool { return f == file }) })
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
	var obsolete []filestore.Version
	r.edit(func() {
		if old := r.content; old != nil && old.file != nil {
			r.found = append(r.found, old.Version)
		}
		others := r.found
		r.found = nil
		for _, file := range others {
			switch {
			case file == c.Version:
			case file == filestore.Version{Hash: c.Hash} && !r.segment.Stored:
				r.found = append(r.found, file)
			default:
				obsolete = append(obsolete, file)
			}
		}
		r.note(fileInstalled)
		r.replace(c)
	})
	for _, file := range obsolete {
		if err := r.table.folder.Remove(r.name, file); err != nil {
			r.table.log.Warn("cannot delete a replaced file", "cause", err)
		}
	}
}

// load makes the committed file answer queries.
func (r *replica) load(ctx context.Context) error {
	s, _ := r.current()
	c, err := r.openFound(ctx, func(c *content) bool { return c.Hash == s.Hash })
	fetched := c == nil && err == nil
	if fetched {
		c, err = r.fetch(ctx, s.Hash)
	}
	if err != nil {
		r.edit(func() {
			if ctx.Err() == nil && r.content == nil && s.Stream != nil && !s.Rewritten && (!s.Stored || isDamage(err)) {
				r.note(fileLost)
			}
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
	if c.Spec > 0 {
		return c.Spec - 1
	}
	return s.Spec.Number
}

func (r *replica) fetch(ctx context.Context, hash string) (*content, error) {
	host, file := r.table.host, filestore.Version{Hash: hash}
	err := host.downloads.run(ctx, func() error { return host.options.Cluster.Download(ctx, r.fileID(hash), r.path(file)) })
	if err != nil {
		return nil, fmt.Errorf("download: %w", err)
	}
	return r.openNew(ctx, file, newRowsID())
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
	var c *content
	if from.Unordered && s.Stored {
		c, err = r.reorder(ctx, from, &s, spec)
	} else {
		c, err = r.rebuild(ctx, from, &s, spec)
	}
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
	file := filestore.Version{Hash: old.Hash, Spec: spec.Number + 1, Unordered: old.Unordered}
	return r.buildFrom(ctx, old, file, old.rowsID, func(w io.Writer) (index.Summary, error) {
		return rewrite.Rebuild(ctx, w, old.file, spec.Schema, spec.Config)
	})
}

// buildFrom opens the file that write makes of the rows of old.
func (r *replica) buildFrom(
	ctx context.Context, old *content, file filestore.Version, rowsID uint64, write func(io.Writer) (index.Summary, error),
) (*content, error) {
	err := r.table.host.runBuild(ctx, old.buildMemory(), func() error {
		return vfs.WriteAtomic(r.table.host.options.FS, r.path(file), func(w io.Writer) error {
			_, err := write(w)
			return err
		})
	})
	if isDamage(err) {
		old.damaged(err)
	}
	if err != nil {
		return nil, err
	}
	return r.openNew(ctx, file, rowsID)
}

// reorder is rebuild for a file that has lost the order of its rows, which it takes from the committed one.
func (r *replica) reorder(ctx context.Context, old *content, s *Segment, spec Spec) (*content, error) {
	committed, err := r.fetch(ctx, s.Hash)
	if err != nil {
		return nil, err
	}
	defer committed.release()
	if !rewrite.Lacks(committed.file, old.file.Schema()) {
		return r.rebuild(ctx, committed, s, spec)
	}
	file := filestore.Version{Hash: s.Hash, Spec: spec.Number + 1}
	return r.buildFrom(ctx, old, file, committed.rowsID, func(w io.Writer) (index.Summary, error) {
		return rewrite.Reorder(ctx, w, old.file, committed.file, spec.Schema, spec.Config)
	})
}

// store copies the file of a segment that was committed without one in the deep store, and tells the controller.
func (r *replica) store(ctx context.Context) error {
	s, _ := r.current()
	cluster := r.table.host.options.Cluster
	original, err := r.open(filestore.Version{Hash: s.Hash}, 0)
	if err != nil {
		return err
	}
	defer original.release()
	if err := original.file.Verify(); err != nil {
		if _, c := r.current(); c != nil && c.Version == original.Version {
			c.damaged(err)
		}
		return err
	}
	file := r.table.currentSpec().Describe(original.file)
	if file.Location, err = cluster.Upload(ctx, r.fileID(s.Hash), r.path(original.Version)); err != nil {
		return fmt.Errorf("upload: %w", err)
	}
	request := r.identity(&s)
	request.Kind, request.Position, request.File = completion.CommitEnd, completion.Position{Offset: s.End, Rows: s.Rows}, &file
	if reply := r.table.host.call(ctx, request); reply.Status != completion.CommitSuccess {
		return fmt.Errorf("the controller answered %s to the uploaded copy: %s", reply.Status, reply.Cause)
	}
	r.edit(func() { r.note(fileUploaded) })
	return nil
}

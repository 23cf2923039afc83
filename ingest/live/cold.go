package live

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/ingest/live/filestore"
)

// coldCopy is what a replica has of a committed file in place of the file. A replica has one from when its record says
// Cold until a file answers for it again, so it answers queries all the way into the cold tier and back.
type coldCopy struct {
	hash string
	// replaced lists the files that this one has overwritten, whose leavings have yet to be deleted. Table.mu guards it.
	replaced []string

	readOutline sync.Once
	outline     atomic.Pointer[segment.Outline] // nil until the server has seen the file
	derives     atomic.Pointer[derivation]
}

// noteTier follows a change of the record. The caller holds Table.mu.
func (r *replica) noteTier() {
	switch s := &r.segment; {
	case r.cold != nil && r.cold.hash != s.Hash:
		r.cold = &coldCopy{hash: s.Hash, replaced: append(slices.Clone(r.cold.replaced), r.cold.hash)}
	case r.cold == nil && s.Cold && s.Assigned:
		r.cold = &coldCopy{hash: s.Hash}
	}
}

// answersCold reports whether queries of the replica fetch its file. The caller holds Table.mu.
func (r *replica) answersCold() bool {
	return r.cold != nil && r.content == nil && r.segment.Assigned && r.segment.Stored
}

// coldJob returns the job that takes the replica into or out of the cold tier, or nil. The caller holds Table.mu.
func (r *replica) coldJob() job {
	switch s := &r.segment; {
	case r.cold == nil:
		return nil
	case len(r.cold.replaced) > 0:
		return r.forgetReplaced
	case !s.Assigned || !s.Cold && r.content != nil:
		return r.leaveColdTier
	case s.Cold && (r.content != nil || len(r.found) > 0):
		return r.enterColdTier
	}
	return nil
}

// enterColdTier keeps the outline of the replica's file, and deletes the file.
func (r *replica) enterColdTier(ctx context.Context) error {
	r.table.mu.RLock()
	c, cold := r.content.acquire(), r.coldSegment()
	r.table.mu.RUnlock()
	defer c.release()
	switch {
	case cold.known() != nil:
	case c != nil && c.file != nil && c.Version == filestore.Version{Hash: cold.hash}:
		cold.keepOutline(c)
	default: // A reloaded file is not what a fetch will bring. If this fails, the first query makes the outline.
		if _, release, err := cold.fetch(ctx, filestore.Version{Hash: cold.hash}); err == nil {
			release()
		}
	}
	s, _ := r.current()
	if !s.Cold || ctx.Err() != nil {
		return nil
	}
	return r.drop(ctx)
}

// leaveColdTier deletes what stood in for the file. Fetches that begin after the first step are refused.
func (r *replica) leaveColdTier(context.Context) error {
	var left *coldCopy
	r.edit(func() { left, r.cold = r.cold, nil })
	err := r.forgetCold(append(slices.Clone(left.replaced), left.hash))
	r.edit(func() {
		if err != nil && r.cold == nil {
			r.cold = left
		}
		r.noteTier()
	})
	return err
}

func (r *replica) forgetReplaced(context.Context) error {
	r.table.mu.RLock()
	replaced := r.cold.replaced
	r.table.mu.RUnlock()
	if err := r.forgetCold(replaced); err != nil {
		return err
	}
	r.edit(func() { r.cold.replaced = r.cold.replaced[len(replaced):] })
	return nil
}

// forgetCold deletes the cached files and the outlines of some of the segment's committed files.
func (r *replica) forgetCold(hashes []string) error {
	t := r.table
	err := t.host.coldFiles.Forget(func(key coldKey) bool {
		return key.table == t && key.segment == r.name && slices.Contains(hashes, key.Hash)
	})
	for _, hash := range hashes {
		err = errors.Join(err, t.folder.Cold().RemoveOutline(r.name, hash))
	}
	return err
}

// recoverOutlines empties the cache that an earlier run left, and keeps the outlines of the segments that are still cold.
func (t *Table) recoverOutlines(records map[string]*Segment) error {
	return t.folder.Cold().KeepOutlines(func(name, hash string) bool {
		s := records[name]
		return s != nil && s.Cold && s.Assigned && s.Hash == hash
	})
}

// purgeCold durably deletes the cached files and the outlines of the files that no record names, without waiting for
// the workers to. An outline holds values of its rows too.
func (t *Table) purgeCold() error {
	current := func(name, hash string) bool {
		t.mu.RLock()
		defer t.mu.RUnlock()
		r := t.replicas[name]
		return r != nil && r.segment.Assigned && r.segment.Hash == hash
	}
	err := t.host.coldFiles.Forget(func(key coldKey) bool { return key.table == t && !current(key.segment, key.Hash) })
	return errors.Join(err, t.folder.Cold().PurgeOutlines(current))
}

// emptyCache deletes the cached files of a table that has stopped.
func (t *Table) emptyCache() {
	if err := t.host.coldFiles.Forget(func(key coldKey) bool { return key.table == t }); err != nil {
		t.log.Warn("cannot delete the cached files of cold segments", "cause", err)
	}
}

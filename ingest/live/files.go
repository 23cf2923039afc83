package live

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/ingest/live/filestore"
)

// recoverFiles returns the files that an earlier run left and that the segments can use.
func (t *Table) recoverFiles(segments []Segment) (map[string][]filestore.Version, error) {
	records := make(map[string]*Segment, len(segments))
	for i := range segments {
		records[segments[i].Name] = &segments[i]
	}
	if err := t.recoverOutlines(records); err != nil {
		return nil, err
	}
	return t.folder.Recover(func(name string, file filestore.Version) bool {
		s := records[name]
		return s != nil && s.Closed && (!s.Done || s.Hash == file.Hash) && (s.Assigned || s.Stored)
	})
}

func (r *replica) path(file filestore.Version) string { return r.table.folder.Path(r.name, file) }

// OpenFile opens the server's copy of a committed file. The error is fs.ErrNotExist if it has none.
func (t *Table) OpenFile(segment, hash string) (*os.File, error) {
	if segment == deletes.FileName {
		return t.folder.OpenDeletes(hash)
	}
	t.mu.RLock()
	r := t.replicas[segment]
	held := r != nil && r.content != nil && r.content.file != nil && r.content.Hash == hash
	t.mu.RUnlock()
	if !held {
		return t.openCheckpoint(segment, hash)
	}
	return os.Open(t.folder.Path(segment, filestore.Version{Hash: hash}))
}

// OpenReloaded opens what reloads have made of a committed file, with the same rows in the same order of arrival.
// The error is fs.ErrNotExist if the server has no such file.
func (t *Table) OpenReloaded(segment, hash string) (*os.File, error) {
	t.mu.RLock() // which keeps another reload from deleting it first
	defer t.mu.RUnlock()
	r := t.replicas[segment]
	switch {
	case r == nil:
		return nil, os.ErrNotExist
	case r.content == nil && len(r.found) > 0, r.content != nil && r.content.Unordered:
		return nil, fmt.Errorf("its copy of segment %s is still being loaded", segment)
	case r.content == nil || r.content.Hash != hash || r.content.Spec == 0:
		return nil, os.ErrNotExist
	}
	return os.Open(r.path(r.content.Version))
}

// trackFile notes a new file, so that it is deleted in time if it never comes to answer queries.
func (r *replica) trackFile(file filestore.Version) {
	r.edit(func() {
		if !slices.Contains(r.found, file) {
			r.found = append(r.found, file)
		}
	})
}

// quarantine stops c from answering queries, and has the segment fetched again.
func (r *replica) quarantine(c *content, cause error) {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	if r.content != c {
		return
	}
	r.table.log.Error("segment file is damaged", "segment", r.name, "cause", cause)
	r.table.counters.quarantined.Inc()
	r.quarantined, r.problem = c, fmt.Errorf("quarantined: %w", cause)
	r.replace(nil)
	r.worker.cancelJob()
	r.changed()
}

func (r *replica) moveDamagedFile(context.Context) error {
	r.table.mu.RLock()
	file := r.quarantined.Version
	r.table.mu.RUnlock()
	if err := r.table.folder.Quarantine(r.name, file); err != nil {
		return err
	}
	r.edit(func() { r.quarantined = nil })
	return nil
}

func (r *replica) drop(context.Context) (err error) {
	var files []filestore.Version
	r.edit(func() {
		files = r.found
		if r.content != nil && r.content.file != nil {
			files = append(files, r.content.Version)
		}
		r.found, r.problem, r.reloaded = nil, nil, 0
		r.note(dropped)
		r.replace(nil)
	})
	for _, file := range files {
		if failure := r.table.folder.Remove(r.name, file); failure != nil {
			err = failure
			r.trackFile(file)
		}
	}
	if len(files) > 0 && err == nil { // a file that a power cut brought back would be set aside for good
		err = r.table.folder.Sync()
	}
	return err
}

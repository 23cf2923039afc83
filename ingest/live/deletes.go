package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/vfs"
)

// A replaced version of the deleted rows still answers the queries that were planned with it: for this long, and
// while it is one of so many.
const (
	keepDeletesFor     = time.Minute
	maxDeletesVersions = 8
)

// deleteSets is what a table has of the deleted rows that its Spec names. Table.mu guards all but wake.
type deleteSets struct {
	versions []deleteSet // that were committed, oldest first
	offered  deleteSet   // by the controller, just before it commits them
	problem  error       // why the current version cannot be loaded
	wake     wakeup
	followed bool // followDeletes runs
}

type deleteSet struct {
	file deletes.File
	*deletes.Set
}

// find returns a committed version, if it is at hand.
func (d *deleteSets) find(version int) (_ *deletes.Set, found bool) {
	for i := range d.versions {
		if d.versions[i].file.Version == version {
			return d.versions[i].Set, true
		}
	}
	return nil, false
}

// noteDeletes sets about loading the deleted rows that the spec names, if they are news. The caller holds Table.mu.
func (t *Table) noteDeletes() {
	file, d := t.spec.Deletes, &t.deletes
	_, found := d.find(file.Version)
	switch {
	case found:
		return
	case file.Hash == "":
		t.installDeletes(deleteSet{})
		return
	case file == d.offered.file:
		t.installDeletes(d.offered)
	}
	if !d.followed && t.ctx.Err() == nil {
		d.followed, d.wake = true, newWakeup()
		t.running.Go(t.followDeletes)
	}
	d.wake.send()
}

// installDeletes needs Table.mu.
func (t *Table) installDeletes(loaded deleteSet) {
	d := &t.deletes
	d.versions = slices.Delete(d.versions, 0, max(0, len(d.versions)+1-maxDeletesVersions))
	d.versions, d.problem = append(d.versions, loaded), nil
	if d.offered.file.Version <= loaded.file.Version {
		d.offered = deleteSet{}
	}
	t.publishDeletes()
}

// publishDeletes wakes all who wait for the deleted rows. The caller holds Table.mu.
func (t *Table) publishDeletes() {
	for _, p := range t.partitions {
		if p.keys != nil {
			p.keys.wake.send()
		}
	}
	t.changed.fire()
}

// followDeletes loads each new version of the deleted rows, and lets go of the old ones, until the table closes.
func (t *Table) followDeletes() {
	var expiry <-chan time.Time
	for failures := 0; ; {
		select {
		case <-t.deletes.wake:
		case <-expiry:
			t.expireDeletes()
			continue
		case <-t.ctx.Done():
			return
		}
		for t.loadDeletes() != nil && t.ctx.Err() == nil {
			retries.Wait(t.ctx, failures, t.deletes.wake)
			failures++
		}
		failures, expiry = 0, time.After(keepDeletesFor)
	}
}

func (t *Table) expireDeletes() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deletes.versions = slices.Delete(t.deletes.versions, 0, max(0, len(t.deletes.versions)-1))
}

func (t *Table) loadDeletes() error {
	t.mu.RLock()
	file, offered := t.spec.Deletes, t.deletes.offered.file
	_, found := t.deletes.find(file.Version)
	t.mu.RUnlock()
	if !found {
		set, err := t.readDeletes(file)
		t.noteLoaded(deleteSet{file, set}, err)
		if err != nil {
			return err
		}
	}
	if err := t.folder.PruneDeletes(file.Hash, offered.Hash); err != nil {
		t.log.Warn("cannot delete a replaced file of deleted rows", "cause", err)
	}
	return nil
}

func (t *Table) noteLoaded(loaded deleteSet, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.spec.Deletes != loaded.file || t.ctx.Err() != nil:
	case err == nil:
		t.installDeletes(loaded)
	default:
		if t.deletes.problem == nil {
			t.log.Error("cannot load the deleted rows, and will try again", "cause", err)
		}
		t.deletes.problem = fmt.Errorf("the list of deleted rows cannot be read: %w", err)
		t.publishDeletes()
	}
}

// readDeletes reads the server's copy of a file, and fetches one if that is absent or damaged.
func (t *Table) readDeletes(file deletes.File) (*deletes.Set, error) {
	path := t.folder.DeletesPath(file.Hash)
	read := func() (*deletes.Set, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return file.Decode(data)
	}
	set, err := read()
	if err == nil {
		return set, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.log.Warn("the file of deleted rows is fetched again", "cause", err)
	}
	if err := t.host.options.Cluster.Download(t.ctx, FileID{TableID: t.id, Segment: deletes.FileName, Hash: file.Hash}, path); err != nil {
		return nil, err
	}
	return read()
}

// DeletesOffer is a table's next file of deleted rows.
type DeletesOffer struct {
	TableID string
	File    deletes.File
	Data    []byte
}

// OfferDeletes takes a file that is about to be committed, so that no query has to wait for it then.
func (t *Table) OfferDeletes(file deletes.File, data []byte) error {
	set, err := file.Decode(data)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.deletes.offered = deleteSet{file, set}
	t.mu.Unlock()
	return vfs.WriteFile(t.host.options.FS, t.folder.DeletesPath(file.Hash), data)
}

// deletesAt returns a version of the deleted rows, or why the table cannot answer with it. The caller holds Table.mu.
func (t *Table) deletesAt(version int) (*deletes.Set, *gap) {
	current := t.spec.Deletes.Version
	set, found := t.deletes.find(version)
	switch {
	case version > current:
		return nil, &gap{cause: "is not known with the latest DELETE"}
	// Keys that have been forgotten cannot be had back, and may have come again.
	case version < current && (!found || t.spec.Config.Keyed()):
		return nil, &gap{cause: "is no longer known as it was before the latest DELETE"}
	case found:
		return set, nil
	case t.deletes.problem != nil:
		return nil, &gap{cause: "cannot answer, since " + t.deletes.problem.Error()}
	}
	return nil, &gap{cause: "is having the list of deleted rows loaded", transient: true}
}

// DeletesVersion returns the latest version of the deleted rows that the table has heard of.
func (t *Table) DeletesVersion() int { return t.currentSpec().Deletes.Version }

// awaitsDeletes returns what Ready waits for, if anything. The caller holds Table.mu.
func (t *Table) awaitsDeletes() error {
	_, gap := t.deletesAt(t.spec.Deletes.Version)
	if gap != nil && gap.transient {
		return fmt.Errorf("table %s %s", t.name, gap.cause)
	}
	return nil
}

package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/ingest/live/filecache"
	"github.com/gamaydb/gamay/ingest/live/filestore"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/vfs"
)

// defaultColdCache is the disk that a server's copies of cold segments may take, unless its options say otherwise.
const defaultColdCache = 10 << 30

// rebuildRoom is how many times the size of a committed file is reserved for it and for the file that is rebuilt from it.
const rebuildRoom = 3

// coldKey names a file in the cache.
type coldKey struct {
	table   *Table
	segment string
	filestore.Version
}

func (k coldKey) path() string { return k.table.folder.Cold().Path(k.segment, k.Version) }

type coldCache = filecache.Cache[coldKey, *content]

func newColdCache(limit int64) *coldCache {
	return filecache.New(limit, (*content).release, func(key coldKey) error { return key.table.folder.Cold().Remove(key.segment, key.Version) })
}

// coldSegment is a cold segment as one snapshot sees it. It implements segment.Cold.
type coldSegment struct {
	*coldCopy
	replica *replica
	record  Segment
	spec    Spec            // the table's
	deleted *roaring.Bitmap // nil if no row is
}

// coldSegment needs Table.mu.
func (r *replica) coldSegment() *coldSegment {
	return &coldSegment{coldCopy: r.cold, replica: r, record: r.segment, spec: r.table.spec}
}

func (s *coldSegment) Name() string { return s.record.Name }

func (s *coldSegment) key(file filestore.Version) coldKey {
	return coldKey{s.replica.table, s.record.Name, file}
}

// known returns the outline of the committed file, or nil if the server has never seen that.
func (s *coldSegment) known() *segment.Outline {
	s.readOutline.Do(func() { s.outline.CompareAndSwap(nil, s.replica.table.folder.Cold().ReadOutline(s.Name(), s.hash)) })
	return s.outline.Load()
}

// keepOutline takes the outline from the committed file. Without one the segment is merely fetched more often.
func (s *coldSegment) keepOutline(c *content) {
	outline, err := segment.OutlineOf(c.file.Source())
	if err == nil {
		s.outline.Store(&outline)
		err = s.replica.table.folder.Cold().WriteOutline(s.Name(), s.hash, &outline)
	}
	if err != nil {
		s.replica.table.log.Warn("cannot keep the outline of a cold segment", "segment", s.Name(), "cause", err)
	}
}

func (s *coldSegment) Outline() segment.Outline {
	outline := segment.Outline{Rows: s.record.Rows, MoreColumns: true}
	if known := s.known(); known != nil {
		outline = *known
		outline.MoreColumns = s.version(known).Spec > 0
	}
	outline.FewerRows = s.deleted != nil
	return outline
}

// derivation says whether a spec computes some column that a committed file lacks.
type derivation struct {
	spec    int
	derives bool
}

// version returns the file that answers for a committed one with the given outline. A reload only has to be repeated
// after each fetch if it computes columns. Its other changes, such as new indexes, would save less than they cost.
func (s *coldSegment) version(committed *segment.Outline) filestore.Version {
	if s.record.Reload == 0 || s.record.Spec.Number == s.spec.Number {
		return filestore.Version{Hash: s.hash}
	}
	latest := s.derives.Load()
	if latest == nil || latest.spec != s.spec.Number {
		filler, err := pipeline.NewFiller(s.spec.Schema, s.spec.Config, &committed.Schema)
		latest = &derivation{s.spec.Number, err != nil || filler.Derives()} // the rebuild reports an error
		s.derives.Store(latest)
	}
	if !latest.derives {
		return filestore.Version{Hash: s.hash}
	}
	return filestore.Version{Hash: s.hash, Spec: s.spec.Number + 1}
}

func (s *coldSegment) Open(ctx context.Context) (segment.Snapshot, func(), error) {
	c, release, err := s.content(ctx)
	if err != nil {
		return segment.Snapshot{}, nil, err
	}
	return s.snapshot(c, release)
}

func (s *coldSegment) OpenCached() (segment.Snapshot, func()) {
	outline := s.known()
	if outline == nil {
		return segment.Snapshot{}, nil
	}
	c, release := s.replica.table.host.coldFiles.Cached(s.key(s.version(outline)))
	if release == nil {
		return segment.Snapshot{}, nil
	}
	opened, release, _ := s.snapshot(c, release) // Open meets an error again
	return opened, release
}

func (s *coldSegment) Keep(opened segment.Snapshot) (int64, func()) {
	c := opened.Origin.(*content).acquire()
	return c.file.Summary().Bytes, c.release
}

// snapshot takes over a use of the cache. After an error it has ended that.
func (s *coldSegment) snapshot(c *content, release func()) (segment.Snapshot, func(), error) {
	opened := segment.Snapshot{Name: s.Name(), Source: c.file.Source(), Describe: s.replica.describe, Damaged: c.damaged, Origin: c}
	if s.deleted == nil {
		return opened, release, nil
	}
	var err error
	if opened.Valid, err = deletes.Remaining(s.deleted, c.file); err != nil {
		if isDamage(err) {
			c.damaged(err)
		}
		release()
		return segment.Snapshot{}, nil, err
	}
	return opened, release, nil
}

// content returns the file that answers for the segment, which stays open until release.
func (s *coldSegment) content(ctx context.Context) (*content, func(), error) {
	c, release, err := s.fromCache(ctx)
	if err == nil {
		return c, release, nil
	}
	t := s.replica.table
	t.mu.RLock()
	defer t.mu.RUnlock()
	if c = s.replica.content; c != nil && c.Hash == s.hash && !c.Unordered { // the segment has left the cold tier meanwhile
		return c.acquire(), c.release, nil
	}
	return nil, nil, err
}

func (s *coldSegment) fromCache(ctx context.Context) (c *content, release func(), err error) {
	outline := s.known()
	if outline != nil {
		return s.fetch(ctx, s.version(outline))
	}
	if c, release, err = s.fetch(ctx, filestore.Version{Hash: s.hash}); err != nil {
		return nil, nil, err
	}
	wanted := s.version(&segment.Outline{Schema: *c.file.Schema()})
	if wanted == c.Version {
		return c, release, nil
	}
	release()
	return s.fetch(ctx, wanted)
}

func (s *coldSegment) fetch(ctx context.Context, file filestore.Version) (*content, func(), error) {
	t, room := s.replica.table, s.record.Bytes
	if file.Spec > 0 {
		room *= rebuildRoom
	}
	return t.host.coldFiles.Get(ctx, s.key(file), room, func(ctx context.Context) (*content, int64, error) {
		t.counters.coldFetches.Inc()
		c, err := s.bring(ctx, s.key(file))
		if err != nil {
			t.counters.coldFailures.Inc()
			return nil, 0, err
		}
		return c, c.file.Summary().Bytes, nil
	})
}

// bring puts a file into the cache. It begins only while the replica keeps track of that file, and whatever ends
// that has the cache forget it afterwards. So no file is left behind.
func (s *coldSegment) bring(ctx context.Context, key coldKey) (*content, error) {
	t := key.table
	t.mu.RLock()
	tracked := s.replica.cold != nil && s.replica.cold.hash == s.hash && t.ctx.Err() == nil
	t.mu.RUnlock()
	if !tracked {
		return nil, errors.New("it has been moved, replaced or deleted since the query began")
	}
	if err := t.folder.Cold().Make(); err != nil {
		return nil, err
	}
	if err := t.host.options.Cluster.Download(ctx, s.replica.fileID(s.hash), key.path()); err != nil {
		return nil, err
	}
	c, err := key.open()
	switch {
	case err != nil:
		return nil, err
	case key.Spec > 0:
		defer c.release()
		return s.rebuild(ctx, key, c)
	case s.known() == nil:
		s.keepOutline(c)
	}
	return c, nil
}

// rebuild replaces the committed file, which lies at the path of key, by what a reload makes of it.
func (s *coldSegment) rebuild(ctx context.Context, key coldKey, committed *content) (*content, error) {
	host := key.table.host
	err := host.runBuild(ctx, committed.buildMemory(), func() error {
		return vfs.WriteAtomic(host.options.FS, key.path(), func(w io.Writer) error {
			_, err := rewrite.Rebuild(ctx, w, committed.file, s.spec.Schema, s.spec.Config)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("computing the columns that were added: %w", err)
	}
	return key.open()
}

func (k coldKey) open() (*content, error) {
	opened, err := index.Open(k.path())
	if err != nil {
		return nil, err
	}
	return &content{file: opened, Version: k.Version, rowsID: newRowsID(), damaged: k.damaged}, nil
}

// damaged has the next query fetch the file again.
func (k coldKey) damaged(cause error) {
	t := k.table
	t.log.Error("cached file of a cold segment is damaged", "segment", k.segment, "cause", cause)
	t.counters.quarantined.Inc()
	if err := t.host.coldFiles.Forget(func(key coldKey) bool { return key == k }); err != nil {
		t.log.Warn("cannot delete a damaged file", "cause", err)
	}
}

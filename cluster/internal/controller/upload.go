package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/internal/assign"
	"github.com/gamaydb/gamay/cluster/internal/deepstore"
	"github.com/gamaydb/gamay/cluster/internal/meta"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// loadPatience is how long an upload waits for servers to fetch its segments.
const loadPatience = 10 * time.Minute

// IngestFile builds segments from a file and adds them to an offline table, all or none. It returns their names once
// their rows can be queried. If replacement is the id of one in progress, they join those that it brings in.
func (c *Controller) IngestFile(ctx context.Context, table, batchConfig, fileName string, r io.Reader, replacement string) ([]string, error) {
	t, err := c.uploadTarget(table)
	if err != nil {
		return nil, err
	}
	opts, err := ingest.ParseBatchConfig(batchConfig)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	loader, err := ingest.NewLoader(t.Schema, t.Config, c.opts.TempDir, opts)
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	if err := loader.Add(ctx, fileName, r); err != nil {
		return nil, err
	}
	files, err := loader.Finish(ctx)
	if err != nil {
		return nil, err
	}
	u := upload{table: t, overwrite: true, replacement: replacement}
	for _, file := range files {
		s := c.newUploaded(t, file.Name, describe(t.Spec, file.Summary))
		s.Spec = t.CurrentSpec
		u.segments, u.paths = append(u.segments, s), append(u.paths, file.Path)
	}
	return u.names(), c.add(ctx, u)
}

// UploadSegment adds a segment file to an offline table, and returns once its rows can be queried. With overwrite it
// takes the place of one with the same name. For replacement, see IngestFile.
func (c *Controller) UploadSegment(ctx context.Context, table, segment string, r io.Reader, overwrite bool, replacement string) error {
	t, err := c.uploadTarget(table)
	if err != nil {
		return err
	}
	if err := config.CheckSegmentName(segment); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	path, err := c.spool(r)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	file, err := describeForeign(t.Spec, path)
	if err != nil {
		return refusal.Invalid.Errorf("segment %s: %w", segment, err)
	}
	return c.add(ctx, upload{t, []*meta.Segment{c.newUploaded(t, segment, file)}, []string{path}, overwrite, replacement})
}

func (c *Controller) uploadTarget(table string) (*meta.Table, error) {
	if !c.Leading() {
		return nil, ErrNotLeader
	}
	return c.half(table, config.Offline)
}

// spool writes a stream to a file, which the caller removes.
func (c *Controller) spool(r io.Reader) (path string, err error) {
	file, err := os.CreateTemp(c.opts.TempDir, "upload-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func resetDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

// upload is segments that join a table together.
type upload struct {
	table       *meta.Table
	segments    []*meta.Segment
	paths       []string
	overwrite   bool
	replacement string
}

func (u *upload) names() (names []string) {
	for _, s := range u.segments {
		names = append(names, s.Name)
	}
	return names
}

// add stores the files, records them as arriving, and shows them to queries once servers have them.
func (c *Controller) add(ctx context.Context, u upload) error {
	if err := c.storeAndRecord(ctx, u); err != nil {
		return err
	}
	// Brokers must know of the replicas before they route to them.
	err := c.settle(ctx, c.awaitLoaded(ctx, u.table, u.names()))
	// The outcome is written even if the caller has gone, so that nothing is left hidden.
	outcome := c.updateTable(context.WithoutCancel(ctx), u.table, func(t *meta.Table, change *meta.TableChange) error {
		for _, added := range u.segments {
			switch s := t.Segment(added.Name); {
			case s == nil && err == nil:
				return refusal.Conflict.Errorf("segment %s was deleted while it was being added", added.Name)
			case s == nil || s.Arriving == "" || s.Hash != added.Hash:
			case err != nil:
				change.Delete(s, c.opts.Now())
			default:
				change.Segments[s.Name] = s.Edit()
				change.Segments[s.Name].Arriving = ""
			}
		}
		return nil
	})
	return c.settle(ctx, cmp.Or(err, outcome))
}

func (c *Controller) storeAndRecord(ctx context.Context, u upload) error {
	// What is going to be refused is refused before its bytes are stored.
	view := c.cache.View()
	if err := c.record(view, u, &meta.Change{}); err != nil {
		return err
	}
	c.files.RLock()
	defer c.files.RUnlock()
	for i, s := range u.segments {
		if err := deepstore.Upload(ctx, c.opts.Deep, s.Location, u.paths[i]); err != nil {
			return refusal.Unavailable.Errorf("cannot write to the deep store: %w", err)
		}
	}
	_, err := c.update(ctx, func(v *meta.View, change *meta.Change) error { return c.record(v, u, change) })
	return err
}

func (c *Controller) record(v *meta.View, u upload, into *meta.Change) error {
	t := v.TableByID(u.table.ID)
	if t == nil {
		return noSuchTable(u.table.Name())
	}
	change := into.Table(t.ID)
	if err := errors.Join(checkQuota(t, u), joinReplacement(t, u, change)); err != nil {
		return err
	}
	seen := c.observe(v)
	pool := assign.NewPool(v, t, seen.Lost)
	for _, s := range u.segments {
		s, old := s.Edit(), t.Segment(s.Name)
		switch {
		case old == nil:
			s.Arriving, s.Servers = c.self.Run, pool.Place(assign.OfSegment(t, s))
		case !u.overwrite:
			return refusal.Conflict.Errorf("table %s already has a segment %s", t.Name(), s.Name)
		default:
			if old.Hash != s.Hash {
				change.Delete(old, c.purgeTime(t, nil))
			}
			s.Arriving, s.Servers, s.Leaving = old.Arriving, old.Servers, old.Leaving
		}
		if !slices.ContainsFunc(s.Servers, func(server string) bool { return v.Instance(server) != nil }) {
			return refusal.Unavailable.Errorf("no server is running that could hold segment %s", s.Name)
		}
		change.Segments[s.Name] = s
	}
	return nil
}

func checkQuota(t *meta.Table, u upload) error {
	if t.Config.StorageQuota == 0 {
		return nil
	}
	total, replaced := int64(0), u.names()
	if l := t.Lineage(u.replacement); l != nil {
		replaced = append(replaced, l.From...)
	}
	for s := range t.Segments() {
		if !slices.Contains(replaced, s.Name) && !superseded(t, s.Name) {
			total += s.Bytes
		}
	}
	for _, s := range u.segments {
		total += s.Bytes
	}
	if total > t.Config.StorageQuota {
		return refusal.Forbidden.Errorf("table %s would hold %d bytes, and its storage quota is %d", t.Name(), total, t.Config.StorageQuota)
	}
	return nil
}

// awaitLoaded waits until each segment is served, and none of its running servers is still loading it.
func (c *Controller) awaitLoaded(ctx context.Context, table *meta.Table, names []string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	if _, gaveUp := c.cache.Await(ctx, func(v *meta.View) bool {
		t := v.TableByID(table.ID)
		for t != nil && len(names) > 0 {
			var done bool
			if done, err = loaded(v, t, t.Segment(names[0])); !done || err != nil {
				return done
			}
			names = names[1:]
		}
		return true
	}); gaveUp != nil {
		err = fmt.Errorf("no server has loaded segment %s: %w", names[0], gaveUp)
	}
	return refusal.Unavailable.Wrap(err)
}

func loaded(v *meta.View, t *meta.Table, s *meta.Segment) (done bool, err error) {
	if s == nil {
		return true, nil
	}
	served, err := false, fmt.Errorf("the servers of segment %s have stopped", s.Name)
	for _, server := range s.Servers {
		switch r := t.Replica(s.Name, server); {
		case r.State == meta.Online && r.Hash == s.Hash:
			served = true
		case r.Problem != "":
			err = fmt.Errorf("server %s cannot load segment %s: %s", server, s.Name, r.Problem)
		case v.Instance(server) != nil:
			return false, nil
		}
	}
	if served {
		return true, nil
	}
	return true, err
}

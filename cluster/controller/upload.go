package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/vfs"
)

// IngestFile builds segments from a file and adds them to an offline table, all or none. It returns their names once
// their rows can be queried. If replacement is the id of one in progress, they join those that it brings in.
func (c *Controller) IngestFile(ctx context.Context, table, batchConfig, fileName string, r io.Reader,
	replacement string) ([]string, error) {
	t, err := c.uploadTarget(table)
	if err != nil {
		return nil, err
	}
	opts, err := ingest.ParseBatchConfig(batchConfig)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	opts.FS = c.opts.FS
	loader, err := ingest.NewTableLoader(t.Schema, t.Config, c.opts.TempDir, opts)
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	if err := loader.Add(ctx, fileName, r); err != nil {
		return nil, err
	}
	files, err := loader.Segments(ctx)
	if err != nil {
		return nil, err
	}
	u := upload{table: t, overwrite: true, replacement: replacement}
	for _, file := range files {
		s := newUploaded(t, file.Name, describe(t.Spec, file.Summary))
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
	defer c.discard(path)
	file, err := describeForeign(t.Spec, path)
	if err != nil {
		return refusal.Invalid.Errorf("segment %s: %w", segment, err)
	}
	return c.add(ctx, upload{
		table: t, segments: []*meta.Segment{newUploaded(t, segment, file)}, paths: []string{path},
		overwrite: overwrite, replacement: replacement,
	})
}

func (c *Controller) uploadTarget(table string) (*meta.Table, error) {
	if !c.Leading() {
		return nil, ErrNotLeader
	}
	return c.half(table, config.Offline)
}

// spool writes a stream to a file, which the caller discards.
func (c *Controller) spool(r io.Reader) (path string, err error) {
	path = filepath.Join(c.opts.TempDir, "upload-"+rand.Text())
	file, err := c.opts.FS.Create(path)
	if err == nil {
		_, err = io.Copy(file, r)
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		return path, nil
	}
	c.discard(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path { // and not the sender's fault
		err = refusal.Unavailable.Wrap(err)
	}
	return "", err
}

// discard leaves a file that it cannot remove to the next start.
func (c *Controller) discard(path string) { _ = c.opts.FS.Remove(path) }

// resetDir keeps the folder itself, which a full disk might not let it make again.
func resetDir(fsys vfs.FS, dir string) error {
	if err := vfs.MkdirAll(fsys, dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, fsys.Remove(filepath.Join(dir, entry.Name())))
	}
	return err
}

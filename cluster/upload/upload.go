// Package upload builds segments from the files that users send, checks those that were built elsewhere, and hands
// them to the controller.
package upload

import (
	"context"
	"io"
	"slices"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Segments is where uploads go: the segments of the lead controller.
type Segments interface {
	// UploadTarget returns the offline table that a name stands for.
	UploadTarget(table string) (*meta.Table, error)
	// Add adds segments to a table, all or none. Their files lie at paths.
	Add(ctx context.Context, t *meta.Table, segments []*meta.Segment, paths []string, overwrite bool, replacement string) error
}

// Uploader makes segments of what users send.
type Uploader struct {
	Segments Segments
	Staging  *deepstore.Staging
	Budget   *budget.Pool
}

// IngestFile builds segments from a file and adds them to an offline table, all or none. It returns their names once
// their rows can be queried. If replacement is the id of one in progress, they join those that it brings in.
func (u *Uploader) IngestFile(ctx context.Context, table, batchConfig, fileName string, r io.Reader,
	replacement string) ([]string, error) {
	t, err := u.Segments.UploadTarget(table)
	if err != nil {
		return nil, err
	}
	opts, err := ingest.ParseBatchConfig(batchConfig)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	opts.Memory = u.loadMemory(&opts)
	r, release, err := u.admit(ctx, opts.Memory, r)
	if err != nil {
		return nil, err
	}
	defer release()
	opts.FS = u.Staging.FS
	loader, err := ingest.NewTableLoader(t.Schema, t.Config, u.Staging.Dir, opts)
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
	release()
	naming := meta.NameGenerated
	if opts.SegmentName != "" || opts.NamePostfix != "" {
		naming = meta.NamedByUser
	}
	return u.addBuilt(ctx, t, files, naming, replacement)
}

// addBuilt adds the segments that a loader has built for a table, and returns their names.
func (u *Uploader) addBuilt(ctx context.Context, t *meta.Table, files []ingest.SegmentFile, naming meta.Naming,
	replacement string) ([]string, error) {
	var segments []*meta.Segment
	var names, paths []string
	for _, file := range files {
		record, err := describe(t.Spec, file.Path)
		if err != nil {
			return nil, err
		}
		s := newUploaded(t, file.Name, naming, record)
		s.Spec = t.CurrentSpec
		segments, names, paths = append(segments, s), append(names, s.Name), append(paths, file.Path)
	}
	return names, u.Segments.Add(ctx, t, segments, paths, true, replacement)
}

// UploadSegment adds a segment file to an offline table, and returns once its rows can be queried. With overwrite it
// takes the place of one with the same name. For replacement, see IngestFile. restOf, if set, names the replaced segment
// that its rows come from.
func (u *Uploader) UploadSegment(ctx context.Context, table, segment string, naming meta.Naming, r io.Reader, overwrite bool,
	replacement, restOf string) error {
	t, err := u.Segments.UploadTarget(table)
	if err != nil {
		return err
	}
	l := t.Lineage(replacement)
	if restOf != "" && (l == nil || !slices.Contains(l.From, restOf) || t.Segment(restOf) == nil) {
		return refusal.Invalid.Errorf("restOf names %.200q, which is not a segment that this upload's replacement replaces", restOf)
	}
	if err := config.CheckSegmentName(segment); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	path, err := u.Staging.Spool(r)
	if err != nil {
		return err
	}
	defer u.Staging.Discard(path)
	s, err := describeForeign(t, segment, naming, path)
	if err != nil {
		return refusal.Invalid.Errorf("segment %s: %w", segment, err)
	}
	if restOf != "" {
		s.TakeRoleOf(t.Segment(restOf))
	}
	return u.Segments.Add(ctx, t, []*meta.Segment{s}, []string{path}, overwrite, replacement)
}

// Package backup reads and writes a backup: one tar file that holds a manifest, and then the file of each segment.
// It names no server, deep store or table id, so any cluster can restore it.
package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

const (
	version      = 2
	manifestName = "manifest.json"
	maxManifest  = 1 << 30
)

// Manifest is the metadata of a backup.
type Manifest struct {
	Version int              `json:"version"`
	Schemas []*config.Schema `json:"schemas"`
	Tables  []*Table         `json:"tables"`
	Views   []*meta.SQLView  `json:"views,omitempty"`
}

// Table is one half of a table.
type Table struct {
	Config     *config.Table     `json:"config"`
	Pause      *meta.Pause       `json:"pause,omitempty"`
	Boundary   meta.Boundary     `json:"boundary,omitzero"`
	Partitions []*meta.Partition `json:"partitions,omitempty"`
	Segments   []*meta.Segment   `json:"segments,omitempty"`
	// DeletedRows holds, by segment, a bitmap as deletes.EncodeRows gives it.
	DeletedRows map[string][]byte `json:"deletedRows,omitempty"`
}

// Of returns the manifest of what queries see in a view, as far as the deep store has it. Each partition is cut before
// its first segment that is not there, and set to read on from that one's start.
func Of(v *meta.View) *Manifest {
	m := &Manifest{Version: version, Views: v.SQLViews()}
	for _, name := range v.SchemaNames() {
		halves, _ := v.Named(name)
		if len(halves) == 0 || !halves[0].Filling {
			m.Schemas = append(m.Schemas, v.Schema(name))
		}
	}
	for _, t := range v.FilledTables() {
		m.Tables = append(m.Tables, tableOf(t))
	}
	return m
}

func tableOf(t *meta.Table) *Table {
	cuts := map[int]*meta.StreamRange{}
	beforeCut := func(s *meta.Segment) bool {
		return s.Stream == nil || cuts[s.Stream.Partition] == nil || s.Stream.Sequence < cuts[s.Stream.Partition].Sequence
	}
	for s := range t.Unsettled() {
		if s.Stream != nil && s.Location == "" && beforeCut(s) {
			cuts[s.Stream.Partition] = s.Stream
		}
	}
	table := &Table{Config: t.Config, Pause: t.Pause, Boundary: t.Boundary}
	for _, p := range t.Partitions() {
		kept := &meta.Partition{
			ID: p.ID, Opened: p.Opened, Offset: p.Offset, Fingerprint: p.Fingerprint, Parents: p.Parents,
			Tuning: p.Tuning, Ended: p.Ended, Absent: p.Absent, Losses: p.Losses, Keys: p.Keys,
		}
		cut := cuts[p.ID]
		if cut != nil {
			kept.Opened, kept.Offset, kept.Fingerprint, kept.Ended = cut.Sequence, cut.Start, cut.Fingerprint, false
		}
		if kept.Offset == p.Offset {
			kept.Bookmark = p.Bookmark
		}
		table.Partitions = append(table.Partitions, kept)
	}
	for s := range t.Segments() {
		if beforeCut(s) && !t.Hidden(s.Name) {
			kept := &meta.Segment{Name: s.Name, Status: s.Status, Created: s.Created, File: s.File, Stream: s.Stream}
			kept.Naming, kept.Rewritten, kept.Correction = s.Naming, s.Rewritten, s.Correction
			table.Segments = append(table.Segments, kept)
		}
	}
	slices.SortFunc(table.Segments, func(a, b *meta.Segment) int { return cmp.Compare(a.Name, b.Name) })
	return table
}

// CheckRewrites fails if the manifest of a view leaves out a segment that a rewrite has made. That may have rows from
// before the cut, which a restored table would never get, or lack deleted ones, which it would read again.
func (m *Manifest) CheckRewrites(v *meta.View) error {
	for _, saved := range m.Tables {
		t, kept := v.Table(saved.Config.NameWithType()), map[string]bool{}
		for _, s := range saved.Segments {
			kept[s.Name] = true
		}
		for s := range t.Segments() {
			if s.Rewritten != nil && !kept[s.Name] && !t.Hidden(s.Name) {
				return fmt.Errorf("cannot back up table %s: the deep store lacks files up to segment %s", t.Name(), s.Name)
			}
		}
	}
	return nil
}

// Archive is a backup that is ready to be written.
type Archive struct {
	manifest []byte
	segments []*meta.Segment
}

// Archive fixes the bytes of the manifest, so that the size of the whole is known.
func (m *Manifest) Archive() (*Archive, error) {
	manifest, err := json.Marshal(m)
	a := &Archive{manifest: manifest}
	for _, t := range m.Tables {
		a.segments = append(a.segments, t.Files()...)
	}
	return a, err
}

// Size returns the number of bytes that Write writes. A client that is told it notices a download that broke off.
func (a *Archive) Size() int64 {
	const block = 512
	entry := func(size int64) int64 { return block + (size+block-1)/block*block }
	total := entry(int64(len(a.manifest))) + 2*block
	for _, s := range a.segments {
		total += entry(s.Bytes)
	}
	return total
}

// Write writes the archive, reading each segment's file through open.
func (a *Archive) Write(w io.Writer, open func(*meta.Segment) (io.ReadCloser, error)) error {
	archive := tar.NewWriter(w)
	add := func(name string, size int64, r io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, Format: tar.FormatGNU}); err != nil {
			return err
		}
		_, err := io.CopyN(archive, r, size)
		return err
	}
	if err := add(manifestName, int64(len(a.manifest)), bytes.NewReader(a.manifest)); err != nil {
		return err
	}
	for i, s := range a.segments {
		r, err := open(s)
		if err == nil {
			err = errors.Join(add(fileName(i), s.Bytes, r), r.Close())
		}
		if err != nil {
			return fmt.Errorf("segment %s: %w", s.Name, err)
		}
	}
	return archive.Close()
}

// fileName is short whatever the segment is called, so that each header takes one block.
func fileName(i int) string { return fmt.Sprintf("segments/%08d.gamay", i) }

// Reader reads a backup from its start to its end.
type Reader struct {
	Manifest
	archive *tar.Reader
	read    int
}

// NewReader reads the manifest.
func NewReader(r io.Reader) (*Reader, error) {
	reader := &Reader{archive: tar.NewReader(r)}
	if header, err := reader.archive.Next(); err != nil || header.Name != manifestName {
		return nil, fmt.Errorf("this is not a Gamay backup, which is a tar file that starts with %s", manifestName)
	}
	err := json.NewDecoder(io.LimitReader(reader.archive, maxManifest)).Decode(&reader.Manifest)
	if reader.Version > version {
		return nil, fmt.Errorf("the backup has version %d, and this release reads up to %d: upgrade Gamay", reader.Version, version)
	}
	if err = cmp.Or(err, reader.check()); err != nil {
		return nil, fmt.Errorf("the backup's manifest is damaged: %w", err)
	}
	return reader, nil
}

func (m *Manifest) check() error {
	if slices.Contains(m.Schemas, nil) || slices.Contains(m.Tables, nil) || slices.Contains(m.Views, nil) {
		return errors.New("it has an empty entry")
	}
	for _, t := range m.Tables {
		if t.Config == nil || m.Schema(t) == nil || slices.Contains(t.Partitions, nil) || slices.Contains(t.Segments, nil) {
			return errors.New("a table lacks its config or schema, or has an empty entry")
		}
		for _, s := range t.Segments {
			if err := config.CheckSegmentName(s.Name); err != nil {
				return err
			}
			inPartition := slices.ContainsFunc(t.Partitions, func(p *meta.Partition) bool {
				return s.Stream != nil && p.ID == s.Stream.Partition
			})
			if !s.Complete() || inPartition != (t.Config.Stream != nil) || inPartition != (s.Stream != nil) {
				return fmt.Errorf("segment %s does not fit table %s", s.Name, t.Config.NameWithType())
			}
		}
	}
	return nil
}

// Schema returns the schema of one of the manifest's tables.
func (m *Manifest) Schema(t *Table) *config.Schema {
	i := slices.IndexFunc(m.Schemas, func(s *config.Schema) bool { return s.Name == t.Config.Name })
	if i >= 0 {
		return m.Schemas[i]
	}
	return nil
}

// Next returns the next file. They come in the order of the manifest's tables and their Files.
func (r *Reader) Next() (io.Reader, error) {
	name := fileName(r.read)
	if header, err := r.archive.Next(); err != nil || header.Name != name {
		return nil, fmt.Errorf("the backup is cut short or damaged: it lacks %s", name)
	}
	r.read++
	return r.archive, nil
}

package backup

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

func TestAPartitionIsCutAtItsFirstSegmentWithoutAFileAndTheSizeIsExact(t *testing.T) {
	view := metatest.Edit(metatest.View(t, metatest.Config(t, config.Realtime, 1), "a"), func(c *meta.TableChange) {
		c.Partitions[0] = &meta.Partition{Opened: 5, Offset: "40", Consuming: "s4", Servers: []string{"a"}}
		for i, status := range []meta.Status{meta.Done, meta.Done, meta.Committing, meta.Done, meta.InProgress} {
			s := &meta.Segment{Name: fmt.Sprint("s", i), Status: status, Stream: &meta.StreamRange{Sequence: i, Start: fmt.Sprint(10 * i)}}
			c.Segments[s.Name] = s
			if status == meta.Done {
				s.File = completion.File{Location: s.Name, Bytes: int64(512 + i)}
			}
		}
	}).Apply(&meta.Change{Schemas: map[string]*config.Schema{"events": metatest.Schema(t)}})

	archive, err := Of(view).Archive()
	var written bytes.Buffer
	if err == nil {
		err = archive.Write(&written, func(s *meta.Segment) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(strings.Repeat(s.Name, 300))), nil
		})
	}
	if err != nil || int64(written.Len()) != archive.Size() {
		t.Fatalf("wrote %d bytes (%v), want %d", written.Len(), err, archive.Size())
	}
	reader, err := NewReader(&written)
	if err != nil {
		t.Fatal(err)
	}
	table := reader.Tables[0]
	if p := table.Partitions[0]; len(table.Segments) != 2 || p.Offset != "20" || p.Opened != 2 || p.Consuming != "" || p.Servers != nil {
		t.Fatalf("the backup has %d segments, and the partition %+v", len(table.Segments), p)
	}
	for _, s := range table.Segments {
		file, err := reader.Next()
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := io.ReadAll(file); string(data) != strings.Repeat(s.Name, 300)[:s.Bytes] {
			t.Errorf("the file of %s is %.20q...", s.Name, data)
		}
	}
}

func TestACutMayNotLeaveOutAMergedSegment(t *testing.T) {
	for merged, refused := range map[int]bool{0: false, 2: true} {
		view := metatest.Edit(metatest.View(t, metatest.Config(t, config.Realtime, 1), "a"), func(c *meta.TableChange) {
			c.Partitions[0] = &meta.Partition{Opened: 3, Offset: "30", Servers: []string{"a"}}
			c.Segments["unstored"] = &meta.Segment{Name: "unstored", Status: meta.Committing, Stream: &meta.StreamRange{Sequence: 1, Start: "10"}}
			c.Segments["merged"] = &meta.Segment{
				Name: "merged", Status: meta.Done, File: completion.File{Location: "merged"},
				Stream: &meta.StreamRange{Sequence: merged, Start: "0"}, Rewritten: &meta.Rewritten{Merged: true},
			}
		})
		if err := Of(view).CheckRewrites(view); (err != nil) != refused {
			t.Errorf("with the merged segment as number %d, the check gives %v", merged, err)
		}
	}
}

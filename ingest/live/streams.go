package live

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/push"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const pushType = "push"

// streams holds a table's connections to its stream: its push log, or a source for each form its settings have had.
type streams struct {
	table        *Table
	housekeeping wakeup

	mu      sync.Mutex
	closed  bool
	log     *push.Log
	sources []openSource
}

type openSource struct {
	settings map[string]string
	stream.Source
}

func (s *streams) start(t *Table) {
	s.table, s.housekeeping = t, newNudge()
	if t.spec.Config.Stream != nil {
		t.running.Go(s.keepHouse)
	}
}

var errClosed = refusal.Unavailable.Errorf("the table is closed")

func (s *streams) source(spec Spec) (stream.Source, error) {
	if spec.Config.Stream.Type == pushType {
		return s.pushLog()
	}
	options := &s.table.host.options
	table, err := spec.Config.Expand(options.Lookup)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	for _, open := range s.sources {
		if maps.Equal(open.settings, table.Stream.Properties) {
			return open.Source, nil
		}
	}
	source, err := options.OpenStream(table.Stream.Properties)
	if err == nil {
		s.sources = append(s.sources, openSource{table.Stream.Properties, source})
	}
	return source, err
}

func (s *streams) pushLog() (log *push.Log, err error) {
	spec := s.table.currentSpec()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.log == nil {
		options := push.Options{MaxBytes: spec.Config.Stream.PushLogBytes}
		s.log, err = push.Open(s.table.host.options.FS, filepath.Join(s.table.dir, pushDir), options)
	}
	return s.log, err
}

func (s *streams) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.log != nil {
		err = s.log.Close()
	}
	for _, source := range s.sources {
		err = errors.Join(err, source.Close())
	}
	s.closed, s.log, s.sources = true, nil, nil
	if err != nil {
		s.table.log.Warn("closing the stream", "cause", err)
	}
}

// keepHouse lets go of what the table's records show to be needed no longer.
func (s *streams) keepHouse() {
	t := s.table
	for failures := 0; t.ctx.Err() == nil; {
		for _, p := range t.idlePartitions() {
			p.spare.put(nil)
		}
		s.closeOutdated()
		if err := s.trimLog(); err != nil {
			t.log.Warn("cannot trim the push log", "cause", err)
			s.housekeeping.backOff(t.ctx, failures)
			failures++
			continue
		}
		select {
		case <-s.housekeeping:
			failures = 0
		case <-t.ctx.Done():
		}
	}
}

// closeOutdated closes the sources of earlier settings, with their connections, once no segment is read with them.
func (s *streams) closeOutdated() {
	s.mu.Lock()
	several := len(s.sources) > 1
	s.mu.Unlock()
	if !several {
		return
	}
	t := s.table
	t.mu.RLock()
	defer t.mu.RUnlock() // so that no segment with other settings starts meanwhile
	for _, r := range t.replicas {
		if r.working && r.segment.Spec.Number != t.spec.Number && (r.content == nil || r.content.file == nil) {
			return
		}
	}
	current, err := t.spec.Config.Expand(t.host.options.Lookup)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sources = slices.DeleteFunc(s.sources, func(open openSource) bool {
		outdated := !maps.Equal(open.settings, current.Stream.Properties)
		if outdated {
			t.running.Go(func() { _ = open.Close() }) // which may take a while, and nothing is written to a source
		}
		return outdated
	})
}

// idlePartitions returns those that the server has no open segment of.
func (t *Table) idlePartitions() (idle []*partition) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, p := range t.partitions {
		if p.consuming() == nil {
			idle = append(idle, p)
		}
	}
	return idle
}

// consuming returns the partition's open segment, if it is this server's. The caller holds Table.mu.
func (p *partition) consuming() *replica {
	if n := len(p.replicas); n > 0 && p.replicas[n-1].segment.Assigned && !p.replicas[n-1].segment.Closed {
		return p.replicas[n-1]
	}
	return nil
}

// needsSeal reports whether the push log is filling up, and only the segment from start on keeps it from being trimmed.
func (s *streams) needsSeal(start string) bool {
	s.mu.Lock()
	log := s.log
	s.mu.Unlock()
	return log != nil && log.Crowded() && s.table.durablyPushed() == start
}

func (s *streams) trimLog() error {
	durable := s.table.durablyPushed()
	if durable == "" {
		return nil
	}
	below, err := stream.ParseOffset(durable)
	if err != nil {
		return err
	}
	log, err := s.pushLog()
	if err != nil {
		return err
	}
	return log.Trim(below)
}

// durablyPushed returns the offset below which all of a push table's rows are in the deep store, if it has any segment.
func (t *Table) durablyPushed() (offset string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.spec.Config.Stream.Type != pushType || t.partitions[0] == nil {
		return ""
	}
	for _, r := range t.partitions[0].replicas {
		if !r.segment.Done || !r.segment.Stored {
			return r.segment.Stream.Start
		}
		offset = r.segment.End
	}
	return offset
}

// Push appends JSON lines to the table's log, and returns once they are on disk. If the idempotency key has been
// seen before, it appends nothing and says so.
func (t *Table) Push(ctx context.Context, idempotencyKey string, lines []byte) (rows int, duplicate bool, err error) {
	settings := t.currentSpec().Config.Stream
	if settings == nil || settings.Type != pushType {
		return 0, false, refusal.Invalid.Errorf("table %s takes no pushed rows: its streamType is not %s", t.name, pushType)
	}
	if settings.Decoder.Encoding == config.JSON {
		if lines, err = decode.AsLines(lines); err != nil {
			return 0, false, refusal.Invalid.Errorf("nothing was stored, since the body is neither JSON lines nor an array of objects: %w", err)
		}
	}
	log, err := t.streams.pushLog()
	if err != nil {
		return 0, false, err
	}
	receipt, err := log.Append(ctx, idempotencyKey, lines)
	if errors.Is(err, stream.ErrLogFull) {
		err = refusal.Overloaded.Wrap(err)
	}
	return receipt.Rows, receipt.Duplicate, err
}

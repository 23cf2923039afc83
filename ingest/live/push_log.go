package live

import (
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/push"
)

func (s *streams) pushLog() (log *push.Log, err error) {
	spec := s.table.currentSpec()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.log == nil {
		options := push.Options{MaxBytes: spec.Config.Stream.PushLogBytes}
		s.log, err = push.Open(s.table.host.options.FS, s.table.folder.PushLogDir(), options)
	}
	return s.log, err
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

// durablyPushed returns the offset below which all of a push table's rows are in the deep store. It is empty
// on a server that has none of its segments.
func (t *Table) durablyPushed() (offset string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.spec.Config.Pushed() || t.partitions[0] == nil {
		return ""
	}
	for _, r := range t.partitions[0].replicas {
		if !r.segment.Assigned {
			return ""
		}
		if !r.segment.Done || !r.segment.Stored {
			return r.segment.Stream.Start
		}
		offset = r.segment.End
	}
	return offset
}

// LogBookmark returns the bookmark that names the table's push log.
func (t *Table) LogBookmark() (string, error) {
	log, err := t.streams.pushLog()
	if err != nil {
		return "", err
	}
	return log.Bookmark(), nil
}

package live

import (
	"context"
	"errors"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/push"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const pushType = "push"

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

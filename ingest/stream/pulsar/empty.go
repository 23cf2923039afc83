package pulsar

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/gamaydb/gamay/ingest/stream"
)

// endOfEmptyTopic returns the position after the last entry that was written to a topic which holds no message, or the
// start of its open ledger. It returns origin if a message has come meanwhile.
//
// The broker tells this as the cursor of a new subscription. The client shows that only in its debug log, so the
// question gets a client of its own.
func (s *source) endOfEmptyTopic(partition int) (stream.Offset, error) {
	_, topic, err := s.topic(partition)
	if err != nil {
		return origin, err
	}
	var end atomic.Pointer[stream.Offset]
	end.Store(&origin)
	client, err := s.config.newClient(cursorLog{log.DefaultNopLogger(), &end})
	if err != nil {
		return origin, err
	}
	defer client.Close()
	subscription, err := client.CreateReader(pulsar.ReaderOptions{
		Topic: topic, StartMessageID: pulsar.LatestMessageID(), SubscriptionName: subscriptionName(),
	})
	if err != nil {
		return origin, err
	}
	defer subscription.Close()
	last, err := subscription.GetLastMessageID()
	if err != nil || offsetAfter(last) != origin {
		return origin, err
	}
	return *end.Load(), nil
}

// cursorLog picks the position after a subscription's cursor out of the replies that the client logs.
type cursorLog struct {
	log.Logger
	end *atomic.Pointer[stream.Offset]
}

func (l cursorLog) SubLogger(log.Fields) log.Logger { return l }

func (l cursorLog) Debugf(_ string, args ...any) {
	for _, arg := range args {
		command, ok := arg.(proto.Message)
		if !ok {
			continue
		}
		ledger, ok := field(command.ProtoReflect(), "getLastMessageIdResponse", "consumer_mark_delete_position", "ledgerId")
		entry, _ := field(command.ProtoReflect(), "getLastMessageIdResponse", "consumer_mark_delete_position", "entryId")
		if ok && int64(ledger) >= 0 {
			l.end.Store(new(stream.Offset3(ledger, entry+1, 0))) // before a ledger's first entry, the cursor is at -1
		}
	}
}

// field returns the unsigned number at a path of names.
func field(m protoreflect.Message, path ...protoreflect.Name) (uint64, bool) {
	descriptor := m.Descriptor().Fields().ByName(path[0])
	switch {
	case descriptor == nil || !m.Has(descriptor):
		return 0, false
	case len(path) > 1:
		return field(m.Get(descriptor).Message(), path[1:]...)
	}
	return m.Get(descriptor).Uint(), true
}

// checkEmptyTopic finds out whether messages came and expired while nobody was reading.
func (r *reader) checkEmptyTopic(ctx context.Context) error {
	end, err := await(ctx, func() (stream.Offset, error) { return r.source.endOfEmptyTopic(r.partition) }, nil)
	if err != nil || end == origin {
		return err
	}
	next := r.position
	if next == r.entryEnd {
		ledger, entry, _ := next.Parts()
		next = stream.Offset3(ledger, entry+1, 0)
	}
	if next.Before(end) {
		r.lose(end, stream.MayHaveExpired)
	}
	r.caughtUp = time.Now()
	return nil
}

// wholeEntry is the bookmark of a position whose entry holds no further message.
const wholeEntry = "end of entry"

// Bookmark implements stream.Bookmarker.
func (r *reader) Bookmark(at stream.Offset) string {
	if at == r.entryEnd && at != origin {
		return wholeEntry
	}
	return ""
}

// Restore implements stream.Bookmarker.
func (r *reader) Restore(bookmark string) {
	if bookmark == wholeEntry {
		r.entryEnd = r.position
	}
}

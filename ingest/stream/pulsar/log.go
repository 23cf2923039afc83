package pulsar

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"sync"

	"github.com/gamaydb/gamay/ingest/stream"
)

// clientLog tells subscriptions what the client did behind their backs, which it admits only in its log. It does so
// before it delivers any later message. The integration tests pin the wording. Only errors go on to our own log.
type clientLog struct {
	next          slog.Handler
	subscriptions *sync.Map // by name

	subscription string
	entry        stream.Offset
	flaw         string
}

var strayChunk = regexp.MustCompile(`Received unexpected chunk messageId \[(\d+):(\d+):`)

func (h clientLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h clientLog) Handle(ctx context.Context, record slog.Record) error {
	s, live := h.subscriptions.Load(h.subscription)
	if live {
		h.tell(s.(*subscription), record.Message)
	}
	abandoned := h.subscription != "" && !live // it complains of each message still on its way
	if abandoned || record.Level < slog.LevelError || !h.next.Enabled(ctx, record.Level) {
		return nil
	}
	return h.next.Handle(ctx, record)
}

func (h clientLog) tell(s *subscription, text string) {
	switch id := strayChunk.FindStringSubmatch(text); {
	case id != nil:
		ledger, _ := strconv.ParseUint(id[1], 10, 64)
		entry, _ := strconv.ParseUint(id[2], 10, 64)
		s.dropped(arrival{offset: stream.Offset3(ledger, entry, 0), loss: lossOfChunks})
	case text == "Connected consumer":
		s.connected()
	case text != "Discarding corrupted message":
	case h.flaw == "BatchDeSerializeError": // which is also what it calls an empty message
		s.dropped(arrival{offset: h.entry})
	default:
		s.dropped(arrival{offset: h.entry, loss: "damaged in Pulsar: " + h.flaw})
	}
}

func (h clientLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	type entryID interface {
		GetLedgerId() uint64
		GetEntryId() uint64
	}
	for _, attr := range attrs {
		switch id, isID := attr.Value.Any().(entryID); {
		case isID:
			h.entry = stream.Offset3(id.GetLedgerId(), id.GetEntryId(), 0)
		case attr.Key == "subscription":
			h.subscription = attr.Value.String()
		case attr.Key == "validationError":
			h.flaw = fmt.Sprint(attr.Value.Any())
		}
	}
	h.next = h.next.WithAttrs(attrs)
	return h
}

func (h clientLog) WithGroup(name string) slog.Handler {
	h.next = h.next.WithGroup(name)
	return h
}

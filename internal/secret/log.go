package secret

import (
	"context"
	"fmt"
	"log/slog"
)

// InLog returns a logger that masks the URLs in its messages and attributes.
func InLog(log *slog.Logger) *slog.Logger { return slog.New(handler{log.Handler()}) }

type handler struct{ slog.Handler }

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, InText(record.Message), record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(inAttr(attr))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(inAttrs(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.Handler.WithGroup(name)} }

func inAttrs(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = inAttr(attr)
	}
	return masked
}

func inAttr(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindGroup:
		return slog.GroupAttrs(attr.Key, inAttrs(value.Group())...)
	case slog.KindString, slog.KindAny:
		text := fmt.Sprint(value.Any())
		masked := InText(text)
		if masked != text {
			return slog.String(attr.Key, masked)
		}
	}
	return attr
}

package sourcetest

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// Context returns a context that ends only if the test hangs.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// Numbers returns the values from "from" up to, and not including, "to".
func Numbers(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, strconv.Itoa(n))
	}
	return values
}

// MustOpen opens a source, and closes it when the test ends.
func MustOpen(t testing.TB, open func(map[string]string) (stream.Source, error), settings map[string]string) stream.Source {
	t.Helper()
	source, err := open(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { source.Close() })
	return source
}

// Locate is Source.Locate, which must succeed.
func Locate(t testing.TB, source stream.Source, partition int, start stream.Start) stream.Offset {
	t.Helper()
	offset, err := source.Locate(Context(t), partition, start)
	if err != nil {
		t.Fatal(err)
	}
	return offset
}

// A Tape reads a partition, keeps what it has read, and checks each batch against stream.Reader's promises.
type Tape struct {
	stream.Reader
	Values  []string       // "<tombstone>" for a tombstone
	Spans   []stream.Range // each value's Offset and Next
	Lost    []stream.Range
	Last    stream.Batch
	t       testing.TB
	context context.Context
}

// Play opens a reader, from an offset that has been through its stored form.
func Play(t testing.TB, source stream.Source, partition int, from stream.Offset) *Tape {
	t.Helper()
	stored, err := stream.ParseOffset(from.String())
	if err != nil || stored != from {
		t.Fatalf("offset %v reads back as %v, %v", from, stored, err)
	}
	ctx := Context(t)
	reader, err := source.Open(ctx, partition, stored, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	return &Tape{Reader: reader, Last: stream.Batch{Next: from}, t: t, context: ctx}
}

// Bookmark returns what the reader would have stored with an offset.
func (p *Tape) Bookmark(at stream.Offset) string {
	return p.Reader.(stream.Bookmarker).Bookmark(at)
}

// Restore gives a reader that has not read yet the bookmark of its offset.
func (p *Tape) Restore(bookmark string) *Tape {
	p.Reader.(stream.Bookmarker).Restore(bookmark)
	return p
}

// Step reads one batch.
func (p *Tape) Step() stream.Batch {
	p.t.Helper()
	batch, err := p.Read(p.context)
	if err != nil {
		p.t.Fatalf("after %d messages, at %v: %v", len(p.Values), p.Last.Next, err)
	}
	return p.Keep(batch)
}

// Keep checks and keeps a batch that the caller has read.
func (p *Tape) Keep(batch stream.Batch) stream.Batch {
	p.t.Helper()
	at := p.Last.Next
	if !batch.Lost.Empty() {
		if batch.Lost.From != at {
			p.t.Fatalf("at %v, the loss is %v", at, batch.Lost)
		}
		p.Lost, at = append(p.Lost, batch.Lost), batch.Lost.To
	}
	for _, m := range batch.Messages {
		if m.Offset.Before(at) || !m.Offset.Before(m.Next) {
			p.t.Fatalf("at %v, a message spans [%v, %v)", at, m.Offset, m.Next)
		}
		value := string(m.Value)
		if m.Value == nil {
			value = "<tombstone>"
		}
		p.Values, p.Spans, at = append(p.Values, value), append(p.Spans, stream.Range{From: m.Offset, To: m.Next}), m.Next
	}
	if batch.Next.Before(at) {
		p.t.Fatalf("at %v, the batch ends at %v", at, batch.Next)
	}
	p.Last = batch
	return batch
}

// Expect reads until it has as many new values as given and has caught up. They must be those values.
func (p *Tape) Expect(want ...string) *Tape {
	p.t.Helper()
	start := len(p.Values)
	for p.Step(); len(p.Values) < start+len(want) || p.Last.Lag != 0; {
		p.Step()
	}
	if got := p.Values[start:]; !slices.Equal(got, want) {
		p.t.Fatalf("got %d values %.20q, want %d values %.20q", len(got), got[:min(len(got), 30)], len(want), want[:min(len(want), 30)])
	}
	return p
}

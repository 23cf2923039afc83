package server

import (
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/ingest/stream"
)

// countedSource keeps count of the sources that are open.
type countedSource struct {
	stream.Source
	open *atomic.Int64
}

func (s countedSource) Close() error {
	s.open.Add(-1)
	return nil
}

func TestSourcesOfEarlierSettingsAreClosed(t *testing.T) {
	t.Parallel()
	var open atomic.Int64
	r := newRig(t, 1)
	a := r.add("a", func(c *Config) {
		c.OpenStream = func(map[string]string) (stream.Source, error) {
			open.Add(1)
			return countedSource{r.stream, &open}, nil
		}
	})
	r.create(layout{})
	for change := range 4 {
		r.produce(0, 5)
		a.awaitIDs(r.ids)
		r.update(layout{rows: 200 + change})
	}
	r.produce(0, 5)
	a.awaitIDs(r.ids)
	r.awaitAll()
	r.forceCommit()
	r.until("one source is open", func() bool { return open.Load() == 1 })
}

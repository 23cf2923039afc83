package live

import (
	"testing"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
)

func TestTimeLimit(t *testing.T) {
	created := time.Unix(0, 0)
	at := func(d time.Duration) time.Time { return created.Add(d) }
	table := &config.Table{Stream: &config.Stream{Flush: config.Flush{Time: 6 * time.Hour}}}
	s := &Segment{Created: created, Spec: Spec{Config: table}, Stream: &StreamRange{}}
	for name, c := range map[string]struct{ started, want time.Duration }{
		"counts from the segment's creation":      {time.Hour, 6 * time.Hour},
		"leaves a restarted consumer ten minutes": {7 * time.Hour, 7*time.Hour + 10*time.Minute},
	} {
		f := newFlushRules(s, at(c.started))
		if f.due(at(c.want-1), true) != "" || f.due(at(c.want), true) != completion.TimeLimit {
			t.Errorf("%s: the deadline is %v", name, f.next().Sub(created))
		}
	}
	f := newFlushRules(s, created)
	if reason := f.due(at(6*time.Hour), false); reason != "" || !f.next().Equal(at(7*time.Hour)) {
		t.Errorf("an empty segment gives %q, and the deadline %v", reason, f.next().Sub(created))
	}
}

package controller

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
)

func TestAServerThatGoesAndComesBackIsLoggedOnceEach(t *testing.T) {
	r := newRig(t)
	up := r.leader.Cache.View()
	r.a.kill()
	r.await("a is down", func(v *meta.View) bool { return v.Instance("a") == nil })
	down := r.leader.Cache.View()

	var log strings.Builder
	watcher := &supervisor{leader: &leader.Leader{Now: r.leader.Now, Log: slog.New(slog.NewTextHandler(&log, nil))}}
	for _, view := range []*meta.View{up, down, down, up, up} {
		watcher.observe(view)
	}
	if lines := strings.Split(strings.TrimSpace(log.String()), "\n"); len(lines) != 2 ||
		!strings.Contains(lines[0], `"server is down" server=a`) || !strings.Contains(lines[1], `"server is back" server=a`) {
		t.Errorf("the log is\n%s", &log)
	}
}

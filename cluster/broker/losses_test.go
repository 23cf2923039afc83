package broker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

func TestLossIsAnExceptionUntilItIsAcceptedOrExpires(t *testing.T) {
	hoursAgo := func(hours time.Duration) int64 { return time.Now().Add(-hours * time.Hour).UnixMilli() }
	for loss, open := range map[meta.Loss]bool{
		{From: "3", To: "8", At: hoursAgo(1)}:               true,
		{From: "3", To: "8", At: hoursAgo(1), Chosen: true}: false,
		{From: "3", To: "8", At: hoursAgo(25)}:              false,
	} {
		f := newFixture(t, config.Realtime, 1, "", "a")
		f.add(consumed(0, 0, meta.Done, "a"))
		table, change := f.view.Tables()[0], new(meta.Change)
		table.Config.Retention = 24 * time.Hour
		change.Table(table.ID).Partitions[0] = new(meta.Partition).Lose(loss)
		f.view = f.view.Apply(change)
		exceptions := fmt.Sprint(f.query(countAll).Exceptions)
		if strings.Contains(exceptions, "offsets 3 to 8 of partition 0") != open {
			t.Errorf("with %+v, the exceptions are %s", loss, exceptions)
		}
	}
}

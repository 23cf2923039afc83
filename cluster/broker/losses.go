package broker

import (
	"fmt"
	"time"

	"github.com/gamaydb/gamay/engine"
)

// withLosses adds an exception for the rows that the table is known to lack. No retry could bring them back.
func (t *table) withLosses(gathered engine.Gathered, err error) (engine.Gathered, error) {
	if err != nil || t.realtime.Table == nil || !t.realtime.HasLosses() {
		return gathered, err
	}
	var ranges []string
	for partition, loss := range t.realtime.OpenLosses(time.Now()) {
		ranges = append(ranges, fmt.Sprintf("offsets %s to %s of partition %d (%s)", loss.From, loss.To, partition, loss.Cause))
	}
	if len(ranges) > 0 {
		gathered.Exceptions = append(gathered.Exceptions, &engine.Exception{Code: engine.CodeSegmentMissing, Message: fmt.Sprintf(
			"table %s lacks %s. To go on without those rows, call DELETE /tables/%s/losses", t.realtime.Name(), some(ranges), t.rawName())})
	}
	return gathered, nil
}

//go:build integration

package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

func TestIntegrationConsumingRowsJoinInPlaceUntilOneIsMisplaced(t *testing.T) {
	w := newWorld(t, engine.Options{})
	topic := kafkatest.NewTopic(t, kafkatest.Fake(t).ListenAddrs()[0], partitions)
	settings, _ := json.Marshal(topic.Settings())
	w.front.CreateTable(`{"schemaName":"events","dimensionFieldSpecs":[{"name":"k","dataType":"INT"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH"}]}`,
		fmt.Sprintf(`{"tableName":"events","tableType":"REALTIME",
		"segmentsConfig":{"timeColumnName":"ts","replication":2,"replicaGroupStrategyConfig":{"partitionColumn":"k"}},
		"tableIndexConfig":{"streamConfigs":%s,
		"segmentPartitionConfig":{"columnPartitionMap":{"k":{"functionName":"Modulo","numPartitions":%d}}}}}`, settings, partitions))
	w.load("small", 300, 150, true)
	const day = 24 * 60 * 60 * 1000
	event := func(k, days int) string { return fmt.Sprintf(`{"k":%d,"ts":%d}`, k, 1_700_000_000_000+days*day) }
	for k := range 12 {
		topic.Produce(k%partitions, event(k, k))
	}
	const join = `SELECT COUNT(e.k + s.k) FROM events e JOIN small s ON e.k = s.k` // which has each key twice
	apitest.Eventually(t, func() error {
		for range 16 { // so that every replica has had its turn
			answer, err := w.front.Ask("EXPLAIN PLAN FOR " + join)
			if err != nil || !strings.Contains(answer.Rows(), "distribution:colocated") {
				return errors.Join(err, fmt.Errorf("the plan is %s with %v", answer.Rows(), answer.Exceptions))
			}
		}
		return nil
	})
	w.front.AwaitRows(join, "[[24]]")

	for partition := range partitions {
		topic.Produce(partition, event(0, 12))
	}
	// One replica group is a single server, which holds every partition. The other must not join in place any more.
	apitest.Eventually(t, func() error {
		if plan := w.front.Query("EXPLAIN PLAN FOR " + join).Rows(); strings.Contains(plan, "distribution:colocated") {
			return fmt.Errorf("the plan is still %s", plan)
		}
		return nil
	})
	for range 16 {
		w.front.AwaitRows(join, "[[36]]")
	}

	// The halves of a hybrid table keep to their own times in a snapshot too.
	w.front.Post("/tables", `{"tableName":"events","tableType":"OFFLINE","segmentsConfig":{"timeColumnName":"ts","replication":2}}`)
	w.front.Upload("events", strings.Join([]string{event(99, -1), event(0, 0), event(1, 1), event(2, 2)}, "\n"))
	for _, distribution := range []string{"broker", "broadcast", "shuffle"} {
		w.front.AwaitRows(forced(distribution)+join, "[[38]]")
	}
	w.awaitIdle()
}

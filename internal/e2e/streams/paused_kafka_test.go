//go:build integration

package streams

import "testing"

func TestIntegrationPausedKafkaTableHasLagOnEachReplica(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	front, servers := newCluster(t)
	startAll(servers)
	front.CreateTable(eventsSchema, tableConfig{stream: topic.Settings(readCommitted), replicas: 2}.String())
	topic.Produce(0, append(events(0, 10), "{")...)
	front.awaitIDs(10)
	front.pause()
	front.AwaitBody("/tables/events/rejectedMessages", `"numRejected":1,`)

	topic.Produce(0, events(10, 510)...)
	topic.Begin(1, events(510, 517)...)(true) // whose marker takes an offset, and is no message
	for _, server := range servers {          // The metrics do not wait for anyone to ask the API.
		server.awaitLagMetric(0, 500)
		server.awaitLagMetric(1, 7)
	}
	front.awaitPausedLag(2, 500, 7)

	front.Post("/tables/events/resumeConsumption", "")
	front.awaitIDs(517)
	servers[0].awaitLagMetric(0, 0)
}

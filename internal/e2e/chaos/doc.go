// Package chaos holds the tests that break a cluster of real processes, around real ZooKeeper, Kafka and S3 servers.
//
//	.ci/services start kafka minio && eval "$(.ci/services env)"
//	go test -tags integration ./internal/e2e/chaos                                    a short run
//	GAMAY_FAULTS=100 go test -tags integration -timeout 1h -v -run RandomFaults ./internal/e2e/chaos
//	go test -tags integration -run '^$' -bench Failover -benchtime 5x ./internal/e2e/chaos
//
// The random test kills, freezes and wipes nodes and cuts their links, while an operator deletes, expires, restores and
// backfills segments and adds partitions. Every answer from its upsert, dedup and hybrid tables must have an exception, or
// equal a model as it stood at most five seconds before. After each fault, answers without exceptions must return.
//
// GAMAY_SEED chooses the faults. Timing makes each run different all the same.
package chaos

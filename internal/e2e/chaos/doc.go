// Package chaos holds the tests that break a cluster of real processes, around real ZooKeeper, Kafka and S3 servers.
//
//	.ci/services start kafka minio && eval "$(.ci/services env)"
//	go test -tags integration ./internal/e2e/chaos                                    a short run
//	GAMAY_FAULTS=100 go test -tags integration -timeout 1h -v -run RandomFaults ./internal/e2e/chaos
//	go test -tags integration -run '^$' -bench Failover -benchtime 5x ./internal/e2e/chaos
//
// GAMAY_SEED chooses the faults. Timing makes each run different all the same.
package chaos

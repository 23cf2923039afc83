// Package simulator holds a test that runs a whole cluster in one goroutine, on a clock of its own, through seeded
// schedules of faults.
//
// The parts that decide are the real ones: commit.Machine, completion.Replica, repair.Plan, compaction.Plan and Swap,
// and meta.Write with its fence. The network, disks, stream and deep store around them are models.
// A seed gives the same run every time.
//
//	go test ./internal/e2e/simulator                            2,000 schedules
//	GAMAY_SCHEDULES=100000 go test -timeout 1h ./internal/e2e/simulator
//	GAMAY_SEED=17 go test -v -run Schedules ./internal/e2e/simulator    one, with a trace
package simulator

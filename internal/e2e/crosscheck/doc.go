// Package crosscheck tests the engine as a whole on generated queries: against DuckDB in memory, spilled and on
// three servers; against itself under different indexes and orders of joins; and under a fuzzer. It has only tests.
// Package querygen writes the queries of the standard dialect. Those of Pinot's, which DuckDB needs translated, are
// written here.
//
//	go test ./internal/e2e/crosscheck
//	go test -tags integration -run AnswersAgree -timeout 0 ./internal/e2e/crosscheck -queries 100000
//	go test -run Fuzz -fuzz Query -fuzztime 10m -fuzzminimizetime 50x ./internal/e2e/crosscheck
//
// Query n depends only on n, so -first n -queries 1 repeats a failure. The DuckDB tests need ZooKeeper, and a
// python3, or the one that GAMAY_TEST_PYTHON names, with the duckdb package.
package crosscheck

// Package crosscheck tests the engine as a whole on generated queries: against itself under different indexes,
// against DuckDB, and under a fuzzer. It has only tests.
//
//	go test ./internal/e2e/crosscheck
//	go test -tags integration -run DuckDB -timeout 0 ./internal/e2e/crosscheck -queries 100000
//	go test -run Fuzz -fuzz Query -fuzztime 10m -fuzzminimizetime 50x ./internal/e2e/crosscheck
//
// Query n depends only on n, so -first n -queries 1 repeats a failure. The DuckDB test needs a python3, or the
// one that GAMAY_TEST_PYTHON names, with the duckdb package.
package crosscheck

//go:build integration

package main

import "testing"

// The python3 on the path must have the package duckdb.
func TestIntegrationGeneratedQueriesAgreeWithDuckDB(t *testing.T) {
	output, saved, err := runSmall(t, t.TempDir(), "generated", "--peers", "duckdb", "--rows", "10k")
	if err != nil || len(saved.Tables) != 2 || len(saved.Tables[0].Rows) != worstListed {
		t.Errorf("got %v:\n%s", err, output)
	}
}

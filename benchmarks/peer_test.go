//go:build integration

package main

import (
	"slices"
	"testing"
)

// The python3 on the path must have the package duckdb.
func TestIntegrationAnswersAgreeWithDuckDB(t *testing.T) {
	output, saved, err := runSmall(t, t.TempDir(), "latency", "--peers", "duckdb", "--rows", "30k")
	if err != nil || len(saved.Tables) != len(allSuites) || !slices.Contains(saved.Tables[0].Columns, "duckdb") {
		t.Errorf("got %v:\n%s", err, output)
	}
}

// It must have the package tpchgen-cli too.
func TestIntegrationTPCHAgreesWithDuckDB(t *testing.T) {
	output, saved, err := runSmall(t, t.TempDir(), "tpch", "--peers", "duckdb", "--rows", "300k", "--runs", "1")
	if err != nil || len(saved.Tables) != 2 || len(saved.Tables[1].Rows) < 22 {
		t.Errorf("got %v:\n%s", err, output)
	}
}

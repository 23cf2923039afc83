package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/gamaydb/gamay/benchmarks/internal/target"
)

// rowsPerScale is about the rows of LINEITEM at scale factor 1.
const rowsPerScale = 6_000_000

// measureTPCH loads the Parquet files of tpchgen-cli as each engine does by default, and races the 22 queries.
func measureTPCH(ctx context.Context, s *session) error {
	files, err := s.tpchFiles(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Join(s.dir, "tpch-engines")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := s.startOwn(ctx, func(engine string) string { return filepath.Join(dir, engine) }); err != nil {
		return err
	}
	loads := s.newTable("loading from Parquet", 1, "seconds")
	for _, engine := range s.engines {
		s.report.Setting[engine.Name()] = engine.Version()
		took, err := engine.(target.FileLoader).LoadFiles(ctx, files)
		if err != nil {
			return fmt.Errorf("loading into %s: %w", engine.Name(), err)
		}
		loads.Add(engine.Name(), took.Seconds())
	}
	s.publish(loads)
	if s.only != nil {
		s.suite = s.suite.Named(s.only...)
	}
	return measureLatency(ctx, s)
}

// tpchFiles returns a file for each table, which it makes unless an earlier run has.
func (s *session) tpchFiles(ctx context.Context) ([]string, error) {
	scale := strconv.FormatFloat(float64(s.rows)/rowsPerScale, 'f', 3, 64)
	dir := filepath.Join(s.dir, "parquet", "tpch-"+scale)
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		python, err := exec.LookPath(s.python)
		if err != nil {
			return nil, err
		}
		generator := filepath.Join(filepath.Dir(python), "tpchgen-cli")
		output, err := exec.CommandContext(ctx, generator, "parquet", "-s", scale, "--output-dir", dir+".unfinished").CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("the package tpchgen-cli has to be installed for %s: %w\n%s", s.python, err, output)
		}
		if err := os.Rename(dir+".unfinished", dir); err != nil {
			return nil, err
		}
	}
	return filepath.Glob(filepath.Join(dir, "*.parquet"))
}

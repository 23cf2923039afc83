package target

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// FileLoader is an engine that can make tables from Parquet files, with no schema and no tuning.
type FileLoader interface {
	// LoadFiles makes a table of each file, under its name, and returns how long that took.
	LoadFiles(ctx context.Context, files []string) (time.Duration, error)
}

func tableOf(file string) string { return strings.TrimSuffix(filepath.Base(file), ".parquet") }

func (s *Server) LoadFiles(ctx context.Context, files []string) (time.Duration, error) {
	began := time.Now()
	for _, file := range files {
		output, err := exec.CommandContext(ctx, s.binary, "load", "--url", s.controller.String(), "--table", tableOf(file), file).CombinedOutput()
		if err != nil {
			return 0, fmt.Errorf("%w\n%s", err, output)
		}
	}
	return time.Since(began), nil
}

func (p *Peer) LoadFiles(_ context.Context, files []string) (time.Duration, error) {
	var statements []string
	for _, file := range files {
		statements = append(statements, fmt.Sprintf(p.loadFile, tableOf(file), strings.ReplaceAll(file, "'", "''")))
	}
	loaded, err := p.run(statements...)
	return loaded.Took, err
}

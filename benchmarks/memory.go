package main

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/benchmarks/internal/report"
	"github.com/gamaydb/gamay/benchmarks/internal/target"
)

func measureMemory(ctx context.Context, s *session) error {
	table := s.newTable("memory after "+s.idle.String()+" of rest, MB", 3, "resident", "anonymous", "Go heap", "peak resident")
	table.Note("resident: anonymous memory, and the pages of mapped files that have been read. Go heap: garbage included.")
	if err := s.readEmptyServer(ctx, table); err != nil {
		return err
	}
	if s.justLoaded { // it has rested meanwhile
		if err := readMemory(ctx, table, "has just loaded the table", s.server); err != nil {
			return err
		}
	}
	if err := s.server.Restart(ctx); err != nil {
		return err
	}
	if err := s.restAndRead(ctx, table, "restarted with the table", s.server); err != nil {
		return err
	}
	for _, query := range s.suite.Queries {
		s.check(query, []string{s.server.Name()}, s.warmTrial(ctx, s.server, s.suite, query))
	}
	if err := s.restAndRead(ctx, table, "has then run the suite", s.server); err != nil {
		return err
	}
	s.publish(table)
	return nil
}

func (s *session) readEmptyServer(ctx context.Context, table *report.Table) error {
	return s.onNewServer(ctx, func(server *target.Server) error { return s.restAndRead(ctx, table, "empty", server) })
}

func (s *session) restAndRead(ctx context.Context, table *report.Table, label string, server *target.Server) error {
	select {
	case <-time.After(s.idle):
		return readMemory(ctx, table, label, server)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func readMemory(ctx context.Context, table *report.Table, label string, server *target.Server) error {
	memory, err := server.Memory(ctx)
	table.Add(label, memory.Resident/megabyte, memory.Anonymous/megabyte, memory.Heap/megabyte, memory.PeakResident/megabyte)
	return err
}
